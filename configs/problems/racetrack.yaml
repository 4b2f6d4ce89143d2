env: ./racetrack.py:Racetrack
gamma: 1
alpha: 0.2
episodes: 5000
