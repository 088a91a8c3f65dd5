# conda env create -f environment.yml && conda activate vrp-kit && python run.py
name: vrp-kit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.15
  - pytorch-cpu>=2.6
  - numpy>=2
  - tqdm
  - scipy
  - joblib
  - pandas
  - matplotlib-base
  - plotly
  - openpyxl
  - python-dateutil
  - networkx
  - pydantic
  - filelock
  - optuna
  - distributed
  - cloudpickle
  - psutil
  - jupyterlab
  - ipywidgets
  - anywidget
  - papermill
  - nbconvert-core
  - pytest
  - hypothesis
  - pip
  - pip:
      - --editable .[notebooks,test] # adds the rest, PyVRP among them
