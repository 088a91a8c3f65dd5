"""Set vrp-kit up in .venv, then run it. Needs only Python; docs/install.md has the details.

python run.py        validate the bundled weights, and write the quickstart as a web page
python run.py test   run every test and every notebook; further arguments go to pytest
                     with --quick: only those of tests/quick.txt, in a few minutes
python run.py lab    open JupyterLab at notebook 00; further arguments go to JupyterLab
                     with --lang zh: the course in Chinese, in your own copy, notebooks-zh/
python run.py setup  only install
"""

import os
import sys

# Even Python 2 must get as far as the message, so the work itself is in installing/.
if __name__ == "__main__":
    sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))
    from installing import PYTHONS, WRONG_PYTHON

    if sys.version_info < tuple(map(int, PYTHONS[0].split("."))):
        sys.stderr.write(WRONG_PYTHON.format(found=sys.version.split()[0]) + "\n")
        sys.exit(2)

    from installing.jobs import main

    sys.exit(main(sys.argv[1:], usage=__doc__))
