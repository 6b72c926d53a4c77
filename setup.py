"""Packaging. Tool settings are in pyproject.toml."""

import re
from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent
(VERSION,) = re.findall(r'__version__ = "(.+)"', (HERE / "rtezoo/__init__.py").read_text("utf-8"))
SERVE = [
    "fastapi>=0.115,<1",
    "starlette>=0.40",
    "uvicorn>=0.30,<1",
    "httptools>=0.6,<1",
    "uvloop>=0.19,<1",
]
TEACHER = ["torch>=2.6", "transformers>=5.27,<6"]

setup(
    name="rtezoo",
    version=VERSION,
    description="Compact sentence-pair models for Keras 3: train, combine and export them.",
    long_description=(HERE / "README.md").read_text("utf-8"),
    long_description_content_type="text/markdown",
    license_expression="Apache-2.0",
    python_requires=">=3.11",
    packages=[*find_packages(include=["rtezoo", "rtezoo.*"]), "zoo_configs"],
    package_data={
        "rtezoo": ["py.typed"],
        "rtezoo.analysis": ["templates/*"],
        "rtezoo.data": ["sample/*"],
        "rtezoo.pretrained": ["*_en/*"],
        "zoo_configs": ["**/*.yaml"],
    },
    include_package_data=False,
    entry_points={"console_scripts": ["rtezoo = rtezoo.cli.main:main"]},
    install_requires=[
        # tensorflow-text is built against one minor release of TensorFlow: raise the two together.
        "tensorflow>=2.22,<2.23",
        "tensorflow-text>=2.22,<2.23",
        "tensorflow-serving-api>=2.21,<3",
        "keras>=3.16,<4",
        "absl-py>=2.1,<3",
        "bm25s>=0.3,<0.4",
        "gensim>=4.4,<5",
        "httpcore2!=2.19.0",  # Under huggingface-hub. That release fails on a very long timeout.
        "huggingface-hub>=1.0,<3",
        "jinja2>=3.1,<4",
        "matplotlib>=3.10.7,<4",
        "ml-dtypes>=0.5",
        "numpy>=2.2,<3",
        "openpyxl>=3.1,<4",
        "pooch>=1.8,<2",
        "protobuf>=6.31",
        "pyarrow>=17",
        "pyyaml>=6,<7",
        "regex>=2024.11.6",
        "requests>=2.31,<3",
        "rich>=14.3",
        "safetensors>=0.6,<1",
        "scikit-learn>=1.6,<2",
        "scipy>=1.15,<2",
        "threadpoolctl>=3.1,<4",
        "tokenizers>=0.22,<1",
    ],
    extras_require={
        "serve": SERVE,
        "teacher": TEACHER,
        "gpu": ["tensorflow[and-cuda]>=2.22,<2.23"],
        "bench": [
            *SERVE,
            *TEACHER,
            "aiohttp",
            "onnx",
            "onnxruntime",
            "sentence-transformers[train]",
        ],
        "dev": [
            *SERVE,
            "hypothesis",
            "import-linter>=2.6",
            "mypy",
            "pandas",
            "playwright",
            "pytest",
            "pytest-timeout",
            "pytest-xdist",
            "pytrec-eval-terrier",
            "ruff",
            "types-PyYAML",
            "types-requests",
        ],
    },
)
