env:
  name: ./shop.py:inventory
  capacity: 8
gamma: 0.95
