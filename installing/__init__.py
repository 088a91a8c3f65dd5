# -*- coding: utf-8 -*-
"""What `run.py` does, and the checks before a release. Any Python can read this one file."""

PYTHONS = ["3.11", "3.12", "3.13", "3.14"]  # for which every tested version has a wheel

GET_PYTHON = (
    "Install Python {newest} from python.org, then run: python{newest} run.py "
    "(on Windows: py -{newest} run.py)"
).format(newest=PYTHONS[-1])
WRONG_PYTHON = (
    "vrp-kit needs Python {oldest} to {newest}, and this is {{found}}.\n{cure}\n"
    "需要 Python {oldest} 至 {newest}。请从 python.org 安装，再用它运行 run.py。"
).format(oldest=PYTHONS[0], newest=PYTHONS[-1], cure=GET_PYTHON)
