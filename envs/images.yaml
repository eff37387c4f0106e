# For the rules that download, or that put images through a network.
channels:
  - conda-forge
dependencies:
  - python >=3.11
  - filelock >=3.16
  - huggingface_hub >=0.30
  - lazy-loader >=0.4,<1
  - numpy >=2,<3
  - open-clip-torch >=3.3,<5
  - pandas >=2.2,<4
  - pillow >=10
  - pooch >=1.8,<2
  - protobuf >=4
  - pyarrow >=16
  - pytorch >=2.6,<3
  - requests >=2.32,<3
  - safetensors >=0.4.5,<1
  - scikit-learn >=1.7,<2
  - scipy >=1.16,<2
  - sentencepiece >=0.2
  - timm >=1.0.20,<2
  - tqdm >=4.66,<5
  - transformers >=4.50
  - typer >=0.18,<1
