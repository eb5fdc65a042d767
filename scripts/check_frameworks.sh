# Usage: bash scripts/check_frameworks.sh PYTHON [pytest's arguments]
# Tests gpuint.jax and gpuint.torch on the CPU, in an environment of their own, with the extension
# that is built in the checkout. Then runs the notebooks that import them.
set -euo pipefail
python=$1 home=$PWD/build/frameworks
shift
if [[ ! -f $home/installed ]]; then
    rm -rf "$home"
    if command -v micromamba >/dev/null; then # its PyTorch comes without CUDA's gigabytes
        micromamba create --quiet --yes --prefix "$home" --channel conda-forge python=3.12 \
            "pytorch=2.10=cpu_generic*"
    else
        "$python" -m venv --without-pip "$home"
    fi
    "$python" scripts/install_extras.py --python "$home/bin/python" jax,torch --quiet --no-compile \
        cuda-pathfinder hypothesis ipykernel matplotlib mpmath nbclient pytest scipy tqdm
    touch "$home/installed"
fi
"$home/bin/python" -c 'from importlib.metadata import version as of
print("jax", of("jax"), "torch", of("torch"))'
JAX_PLATFORMS=cpu "$home/bin/python" -m pytest --quick-compile --gpu=none tests/frameworks "$@"
mapfile -t notebooks < <(grep -lE 'import gpuint\.(jax|torch)' notebooks/*.ipynb)
JAX_PLATFORMS=cpu GPUINT_DEVICE=cpu PYTHONPATH=$PWD "$home/bin/jupyter-execute" --timeout=300 \
    "${notebooks[@]}"
