"""The band fit: spectra as skewed pseudo-Voigt bands on a smooth background.

Positions and widths are shares of the axis, which runs from 0 to 1. Prices are in χ². Constants
with no other stated source were set on the study's generated materials and on measured series.
"""
