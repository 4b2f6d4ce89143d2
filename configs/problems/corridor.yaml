# A class of your own. The other keys under env go to its constructor.
env: {name: ./corridor.py:Corridor, length: 8}
episodes: 200
