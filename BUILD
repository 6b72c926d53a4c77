load("@rules_python//python:defs.bzl", "py_binary", "py_library")

package(default_visibility = ["//visibility:public"])

licenses(["notice"])

# TensorFlow and the other packages in setup.py come from the Python environment that runs Bazel.
py_library(
    name = "rtezoo_lib",
    srcs = glob([
        "rtezoo/**/*.py",
        "zoo_configs/*.py",
    ]),
    data = glob([
        "rtezoo/analysis/templates/*",
        "rtezoo/data/sample/*",
        "rtezoo/pretrained/*_en/*",
        "zoo_configs/**/*.yaml",
    ]),
    imports = ["."],
)

py_binary(
    name = "evaluate",
    srcs = ["tools/evaluate.py"],
    deps = [":rtezoo_lib"],
)

py_binary(
    name = "export",
    srcs = ["tools/export.py"],
    deps = [":rtezoo_lib"],
)

py_binary(
    name = "predict",
    srcs = ["tools/predict.py"],
    deps = [":rtezoo_lib"],
)

py_binary(
    name = "train",
    srcs = ["tools/train.py"],
    deps = [":rtezoo_lib"],
)

py_binary(
    name = "vote",
    srcs = ["tools/vote.py"],
    deps = [":rtezoo_lib"],
)
