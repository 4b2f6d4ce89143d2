"""Turning a simulator into its exact model, by playing each step in every way that it can go.

Three things make that possible without any help from the simulator's author.

1. Its random generators are swapped for stand-ins (`diversion`, `draws`, `uniform`). Each draw
   becomes a choice among branches, and a step is replayed once for each branch (`branches`).
2. Its state is found by trial. Everything starts out as a constant, and is watched (`constants`).
   An attribute that changes gets the smallest role that explains its use (`attributes`,
   `stand_ins`). Whenever an assumption proves wrong, the work starts again (`stops`).
3. Any state that was met can be put back (`values`, `snapshots`), so every action can be tried in
   it (`replay`).

A search then lists the states (`nodes`, `exploring`). Those that act the same are merged
(`merging`), the rest are named (`naming`), and the model is checked against real play (`checking`).
`unfolding` runs it all, within an allowance of work (`effort`). Read that file first.
"""
