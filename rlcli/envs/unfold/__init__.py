"""Turning a simulator into its exact table, by playing each step for every branch of its draws.

Read `unfolding.py` first. The rest falls in three parts:

- Finding and restoring the state: `replay`, `attributes`, `constants`, `stand_ins`, `values`.
- Listing the outcomes of one step: `branches`, `draws`, `uniform`, `diversion`.
- From those to a model: `exploring`, `merging`, `naming`, `checking`.
"""
