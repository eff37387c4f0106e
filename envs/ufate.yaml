# For --software-deployment-method conda. The rules find the ufate package through PYTHONPATH.
channels:
  - conda-forge
dependencies:
  - python >=3.11
  - cvxpy >=1.6,<2
  - filelock >=3.16
  - fsspec >=2024.2
  - jinja2 >=3.1,<4
  - joblib >=1.4,<2
  - lightgbm >=4.4,<5
  - matplotlib-base >=3.9,<4
  - narwhals >=2,<3
  - numpy >=2,<3
  - openpyxl >=3.1,<4
  - pandas >=2.2,<4
  - pillow >=10
  - pooch >=1.8,<2
  - pyarrow >=16
  - python-duckdb >=1.5,<3
  - pytorch >=2.6,<3
  - pyyaml >=6,<7
  - requests >=2.32,<3
  - safetensors >=0.4.5,<1
  - scikit-learn >=1.7,<2
  - scipy >=1.16,<2
  - seaborn-base >=0.13,<1
  - threadpoolctl >=3.5,<4
  - tqdm >=4.66,<5
  - typer >=0.18,<1
