# Smalti's everyday commands.
VENV ?= .venv

.PHONY: build
build: build/build.ninja
	ninja -C build

build/build.ninja:
	cmake -S . -B build -G Ninja --toolchain cmake/Toolchain.cmake \
	  -DPython_EXECUTABLE=$(abspath $(VENV))/bin/python
