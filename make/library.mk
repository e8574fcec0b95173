# What the libraries are made of, and how. setup.py reads this too, so it holds plain words on single lines.

# With -DVN_COMPRESSION they need libarchive and liblzf. Without it they refuse archives and compressed PCD.
# With -DVN_XML they need Expat. Without it they refuse tracklets.
LIBRARY_SOURCES = core/*.c core/cpu/*.c core/cpu/*/*.c layers/*.c layers/*/*.c datasets/*.c datasets/*/*.c voxelnet/*/*.c voxelnet/*/*/*.c

DIALECT = -std=c11 -D_XOPEN_SOURCE=700 -D_DEFAULT_SOURCE -D_FILE_OFFSET_BITS=64

# No contraction into fused multiply-adds: cells and losses must not depend on the compiler's mood.
ARITHMETIC = -ffp-contract=off -fno-math-errno -fno-trapping-math -fopenmp-simd

# Only the public headers' names are exported, and a program takes only the functions that it reaches.
LINKAGE = -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections

# Idle workers sleep in the library's code, so dlclose must leave it in place.
SHARED = -shared -Wl,-z,nodelete

# Wide sums need every product rounded as it is written. The tiles call for their fused ones by name.
CUDA_FLAGS = -O3 --fmad=false -I. -Iinclude -Xcompiler -fPIC,-fvisibility=hidden
CUDA_RUNTIME = -lcudart_static -lstdc++ -ldl -lrt
