# For the rules that download, or that put images through a network. Tuning on images scores its
# trials in the same job, so the libraries of the tight curves are here too.
channels:
  - conda-forge
dependencies:
  - python >=3.11
  - clarabel >=0.11,<1
  - cvxpy >=1.6,<2
  - filelock >=3.16
  - fsspec >=2024.2
  - huggingface_hub >=0.30
  - joblib >=1.4,<2
  - jsonschema >=4.18,<5
  - lazy-loader >=0.4,<1
  - lightgbm >=4.4,<5
  - narwhals >=2,<3
  - numpy >=2,<3
  - open-clip-torch >=3.3,<5
  - pandas >=2.2,<4
  - pillow >=10
  - pooch >=1.8,<2
  - protobuf >=4
  - pyarrow >=16
  - python-duckdb >=1.5,<3
  - pytorch >=2.6,<3
  - pyyaml >=6,<7
  - requests >=2.32,<3
  - safetensors >=0.4.5,<1
  - scikit-learn >=1.7,<2
  - scipy >=1.16,<2
  - sentencepiece >=0.2
  - threadpoolctl >=3.5,<4
  - timm >=1.0.20,<2
  - torchvision >=0.21
  - tqdm >=4.66,<5
  - transformers >=4.50
  - typer >=0.18,<1
  - pip
  - pip:
      - pyreadstat >=1.3.4,<2 # conda-forge's may be older
