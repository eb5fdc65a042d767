PYTHON ?= python3
VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
SOURCES := setup.py pyproject.toml $(wildcard csrc/*/*)
NATIVE := $(wildcard $(foreach kind,c h cu hpp,csrc/*/*.$(kind) tests/*/*.$(kind)))
WARNINGS := -Wall -Wextra -Werror

.PHONY: demo test test-gpu bench in-place clean

demo: $(VENV)/installed
	$(VENV)/bin/python -m gpuint demo --force

# Each process may hold a context on the GPU, hence the cap.
test: $(VENV)/installed
	OPENBLAS_NUM_THREADS=1 $(VENV)/bin/python -m pytest --quick-compile --numprocesses=auto \
		--maxprocesses=16 --dist=worksteal $(ARGS)

# SANITIZE is memcheck, racecheck, initcheck or synccheck. Tests make driver calls fail on purpose,
# and their subprocesses may load the emulator, so neither is watched. A host backtrace would keep
# the arguments of Python's frames alive, which tests would take for leaks.
SANITIZER = $(if $(SANITIZE),compute-sanitizer --tool $(SANITIZE) --error-exitcode 1 \
	--report-api-errors no --target-processes application-only --show-backtrace device)

# These two install nothing, so they work offline. They use the current Python.
test-gpu: in-place
	$(SANITIZER) $(PYTHON) -m pytest --gpu=real $(ARGS)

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

# The stages of CI other than `test`, longest first. CONTRIBUTING.md describes them.
CHECKS := check-address check-wheel check-frameworks check-kernels check-notebooks tidy \
	check-sdist check-simd check-git check-programs check-threads check-coefficients lint types

.PHONY: check format $(CHECKS)

check: $(CHECKS)

$(VENV)/tools: pyproject.toml | $(VENV)/installed
	$(BIN)/python scripts/install_extras.py lint,dev --quiet "pip>=25"
	touch $@

# Outside the virtual environment, where gpuint would prefer them to the machine's own NVRTC.
build/nvrtc/installed: pyproject.toml | $(VENV)/installed
	$(BIN)/python scripts/install_extras.py cuda12,cuda13:nvrtc --quiet --upgrade --target $(@D)
	touch $@

format: $(VENV)/tools
	$(BIN)/ruff check --quiet --select I --fix
	$(BIN)/ruff format --quiet
	@$(BIN)/clang-format -i $(NATIVE)

lint: $(VENV)/tools
	$(BIN)/ruff check
	$(BIN)/ruff format --diff
	$(BIN)/lint-imports --no-logo --no-cache
	@$(BIN)/clang-format --dry-run --Werror $(NATIVE)

types: $(VENV)/tools
	$(BIN)/mypy

tidy: $(VENV)/tools
	$(BIN)/python -m scripts.run_clang_tidy $(ARGS)

check-kernels: $(VENV)/installed
	$(MAKE) build/nvrtc/installed # as a prerequisite, it would put this stage last
	$(BIN)/python -m scripts.check_kernels build/nvrtc/nvidia/*/lib/libnvrtc.so.12 oldest $(ARGS) \
		--pairs --quick
	$(BIN)/python -m scripts.check_kernels build/nvrtc/nvidia/*/lib/libnvrtc.so.13 newest $(ARGS)

check-programs: $(VENV)/installed
	$(BIN)/python -m scripts.check_programs gcc clang

check-address: $(VENV)/tools
	bash scripts/check_address.sh $(BIN)/python -q --numprocesses=2 --dist=worksteal $(ARGS)

check-threads:
	mkdir -p build
	$(CC) -std=gnu11 -D_GNU_SOURCE -O1 -g $(WARNINGS) -fsanitize=thread -pthread -Icsrc \
		tests/native/stress_threads.c csrc/runtime/threads.c csrc/runtime/watch.c \
		csrc/runtime/cgroup.c -lm -o build/stress_threads
	TSAN_OPTIONS=halt_on_error=1 timeout 120 setarch -R build/stress_threads

# The tests of results on the CPU. The emulator's own tests, the fault tests and those of the guard's
# scalar searches would add only time.
CPU_TESTS := -q --gpu=none -m essential --ignore=tests/emulator --ignore=tests/faults \
	--ignore=tests/quad/test_any_scale.py

# These reach no vector loop that the rest miss. The host compiler's test tries every level itself.
ANY_LEVEL := $(foreach name,cli compilers dask device interface psf/test_save.py psf/test_show.py \
	quad/test_gauss_nodes.py,--ignore=tests/$(name))

# `make test` runs the machine's best level, check-wheel the baseline, and this any between them.
check-simd: $(VENV)/installed
	levels=$$(GPUINT_SIMD= $(BIN)/python -c \
		'from gpuint._device import cpu; print(*cpu.SIMD_LEVELS[1 : cpu._core.simd_level()])') && \
	for level in $$levels; do \
		echo "GPUINT_SIMD=$$level"; \
		GPUINT_SIMD=$$level $(BIN)/python -m pytest $(CPU_TESTS) $(ANY_LEVEL) $(ARGS) || exit; \
	done

check-wheel: $(VENV)/tools
	GPUINT_SIMD=baseline bash scripts/check_install.sh wheel $(BIN)/python $(CPU_TESTS) $(ARGS)

# A file of results for each subject that has C of its own, and all that leans on Python's insides.
ONE_OF_EACH := $(foreach name,interface/test_kept_files interface/test_names device/test_exchange \
	trace/test_refusals trace/test_copies trace/test_bindings \
	sampled/test_properties psf/test_confocal qmc/test_sobol \
	stencil/test_correlate scatter/test_results,tests/$(name).py)

check-sdist: $(VENV)/tools
	bash scripts/check_install.sh sdist $(BIN)/python -q --gpu=none $(ONE_OF_EACH) $(ARGS)

check-frameworks: $(VENV)/tools
	bash scripts/check_frameworks.sh $(BIN)/python -q $(ARGS)

check-git: $(VENV)/tools
	bash scripts/check_install.sh git $(BIN)/python

check-notebooks: $(VENV)/installed $(VENV)/tools
	GPUINT_DEVICE=cpu $(BIN)/jupyter-execute --timeout=300 \
		$$(grep -LE 'import gpuint\.(jax|torch)' notebooks/*.ipynb) # check-frameworks runs the rest

check-coefficients: $(VENV)/installed
	$(BIN)/python -m scripts.coefficients --check
