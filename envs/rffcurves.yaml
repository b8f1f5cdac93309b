# The environment of every job under `--sdm conda`. A test holds it to requirements.txt.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - charset-normalizer==3.5.3
      - clevercsv==0.8.5
      - jinja2==3.1.6
      - joblib==1.6.0
      - lazy-loader==0.6
      - matplotlib==3.11.2
      - numpy==2.4.6
      - pandas==3.1.2
      - psutil==7.2.2
      - python-calamine==0.11.0
      - pyyaml==6.0.5
      - requests==2.34.2
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - snakemake==9.27.2
      - threadpoolctl==3.8.0
      - tqdm==4.70.2
      - urllib3==2.8.1
