# Usage: bash scripts/check_address.sh PYTHON [pytest's arguments]
# Runs the tests under AddressSanitizer and UBSan. It works in a copy of the tree, so the ordinary
# extension stays in place and the tests' own subprocesses get the instrumented one.
set -euo pipefail
python=$1
shift
copy=$PWD/build/address

# The copy keeps its build folder and the files' times, so an unchanged extension is not rebuilt.
mkdir -p "$copy"
find "$copy" -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
bash scripts/copy_tree.sh "$copy"

# The emulator and its kernels are not instrumented, so they are shared with `make test`.
mkdir -p build/emulator "$copy/build"
rm -rf "$copy/build/emulator"
ln -s "$PWD/build/emulator" "$copy/build/emulator"
export GPUINT_CACHE_DIR=${GPUINT_CACHE_DIR:-$PWD/build/kernel-cache}
cd "$copy"

checks="-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
CC=gcc GPUINT_CFLAGS="-O1 -g1 -fno-omit-frame-pointer -fira-region=one $checks" \
    "$python" setup.py --quiet build_ext --inplace
gcc -D_GNU_SOURCE -O2 -fno-builtin -shared -fPIC tests/native/quick_memmove.c -o build/memmove.so

# Python is not instrumented, so the runtime is preloaded, with the C++ library whose exceptions it
# intercepts. Python never frees everything at exit; tests/faults looks for leaks. Tests ask for
# absurd sizes on purpose. Small Python objects get Python's own checks, which cost far less.
export PYTHONPATH=$copy PYTHONMALLOC=pymalloc_debug
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=8
ASAN_OPTIONS+=:verify_asan_link_order=0:quarantine_size_mb=32
export UBSAN_OPTIONS=print_stacktrace=1
LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)"
export LD_PRELOAD="$copy/build/memmove.so $LD_PRELOAD"

# Users' functions. gpuint puts -O2 after $CC, which triples their cost here; a spec comes last.
printf '*self_spec:\n+ -Og -fno-inline -Dalways_inline=unused -fira-region=one\n' >build/sanitize.specs
export CC="cc $checks -specs=$copy/build/sanitize.specs"

# Instrumented loops do not vectorise, so tests that differ only in being huge would take minutes.
huge="2_to_the_32 or do_not_stall or 100000 or count_that_takes or a_large_rule"
huge+=" or working_memory or 256_mb"

# These are slow, and reach no branch of the C that the others miss: they try the arithmetic of
# kernels, which are not instrumented, what gpuint does in Python, or the same calls again.
kernels="cuda and (every_layout or a_bad_value or tol_holds or too_near_the_circle)"
python_only="test_show.py or test_save.py or test_cache.py or bar_appears or test_samples.py"
python_only+=" or (cluster and test_batches.py)"
repeats="wherever_a_fatal_error or (test_jacobi.py and (discrete or constant_in or goes_on))"

# A report ends the process, and pytest's usual capture would take the report with it.
exec "$python" -m pytest --gpu=emulated --capture=sys -m essential \
    --ignore=tests/emulator -k "not ($huge or ($kernels) or $python_only or $repeats)" "$@"
