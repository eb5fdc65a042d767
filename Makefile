PYTHON ?= python3
VENV := .venv
SOURCES := setup.py pyproject.toml $(wildcard csrc/*/*)

.PHONY: demo test test-gpu bench in-place clean

demo: $(VENV)/installed
	$(VENV)/bin/python -m gpuint demo

test: $(VENV)/installed
	$(VENV)/bin/python -m pytest $(ARGS)

# These two install nothing, so they work offline. They use the current Python.
test-gpu: in-place
	$(PYTHON) -m pytest --gpu=real $(ARGS)

bench: in-place
	$(PYTHON) -m benchmarks $(ARGS)

in-place:
	$(PYTHON) setup.py --quiet build_ext --inplace

$(VENV)/installed: $(SOURCES)
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --editable ".[demo,test]"
	$(VENV)/bin/python scripts/install_nvrtc.py
	touch $@

clean:
	rm -rf build gpuint/*.so $(VENV)/installed
