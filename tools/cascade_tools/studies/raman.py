"""Baselines of generated spectra: the five arms by Adam and by ridge, clean and under noise."""

import argparse

from .report import Report, add_study_options

add_arguments = add_study_options


def run(args: argparse.Namespace) -> Report:
    raise ValueError("the raman study is not available yet")
