"""The executable spec: every equation of the cascade as plain array-API code.

Read it in this order: cube, random, exciter, reservoir, calibration, then the readout's
activation, conv, batch_norm, pool, head, optimiser and network. Nothing here checks its input
or chooses a backend.

Throughout, N = 2^dim, H is the history depth and v_j = v ^ (1 << j) is neighbour j of vertex v.
"""
