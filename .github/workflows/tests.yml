# A student's first commands, and every test, on each system and in a folder with a Chinese name.
name: tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm # .ci/run starts from Debian
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: bash .ci/run

  systems:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        working-directory: 课程 一
    env:
      OMP_NUM_THREADS: "1"
    steps:
      - uses: actions/checkout@v5
        with:
          path: 课程 一
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python run.py
      - run: python run.py test -n 2 --dist loadfile
