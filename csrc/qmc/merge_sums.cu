/* A block for each total merges the shares of a leg into it. Its size is a power of two. */
#include "qmc/job.h"

extern "C" __global__ void __launch_bounds__(GI_MERGE_THREADS)
    merge_sums(GI_ARGUMENT gi_cube_job job) {
    __shared__ gi_binned_sum sums[GI_MERGE_THREADS];
    int64_t total = blockIdx.x;
    int rank = (int)threadIdx.x;
    sums[rank] = gi_cube_gather(&job, total, rank, (int)blockDim.x);
    for (int half = (int)blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (rank < half)
            sums[rank] = gi_binned_merge(sums[rank], sums[rank + half]);
    }
    if (rank == 0)
        gi_cube_totals(&job, total / job.outputs)[total % job.outputs] = sums[0];
}
