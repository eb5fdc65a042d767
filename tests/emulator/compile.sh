# Usage: sh compile.sh FOLDER [-DNAME=VALUE ...] [-ffp-contract=off]
# Turns FOLDER/source.cu into FOLDER/module.so, with messages in FOLDER/log. It runs from the build
# folder, where `load` has put the shell functions `cxx` and `cxx_checked` in compiler.sh.
set -eu
here=${0%/*}
. "$here/compiler.sh"
cd "$1"
shift
exec >log 2>&1

# gcc fuses products only from -O2. Users' functions fuse none, and compile for longer than they run.
case "$*" in
*-ffp-contract=off*) level="-Og -fno-inline -Dalways_inline=" ;;
*) level=-O2 ;;
esac
set -- -x c++ -std=c++17 -nostdinc -w -I . -ffp-contract=fast "$@"

# The kernel's name may come from a macro, so look for it after preprocessing.
cxx "$@" -E -P -D__CUDACC_RTC__ '-D__launch_bounds__(...)=' source.cu -o expanded
name=$(tr '\n' ' ' <expanded | grep -Eo '__global__ +void +[A-Za-z0-9_]+' | sed 's/.* //')
if [ "$(echo $name | wc -w)" -ne 1 ]; then
    echo "The emulator needs exactly one __global__ function in a source, but found:" ${name:-none}
    exit 1
fi

printf '#include "source.cu"\nEMU_DESCRIBE(%s)\n' "$name" >module.cu
cxx_checked "$@" -include "$here/builtins.hpp" $level -march=native -pipe \
    -fno-math-errno -fno-strict-aliasing -fno-exceptions -fPIC -fvisibility=hidden \
    -c module.cu -o module.o
cxx -shared -nostdlib -Wl,-Bsymbolic,-z,defs,--wrap=memcpy,--wrap=memmove,--wrap=memset \
    module.o "$here/block.o" -lm -lc -lgcc -o module.so
