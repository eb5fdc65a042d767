/* The kernel GI_KERNEL, whose argument is a GI_JOB that starts with a gi_function_job. It calls the
 * includer's do_lanes(job, item, count): for one item in a GPU's thread or group, or for neighbours
 * in the CPU's SIMD lanes. gi_batch_map launches it. */

#ifdef GI_ITEM_THREADS

extern "C" __global__ void __launch_bounds__(GI_BLOCK_THREADS,
                                             65536 / GI_REGISTERS / GI_BLOCK_THREADS)
    GI_KERNEL(GI_ARGUMENT GI_JOB job) {
    int64_t item = job.first + gi_grid_rank(GI_BLOCK_THREADS) / GI_ITEM_THREADS;
    for (; item < job.end; item += gi_grid_size(GI_BLOCK_THREADS) / GI_ITEM_THREADS) {
        do_lanes(&job, item, 1);
        if (GI_HAS_WORKSPACE && gi_group_any(GI_ITEM_THREADS, gi_cancelled(&job.cancel)))
            return;
    }
}

#elif defined(__CUDACC_RTC__)

/* The rare paths of a narrow system of ODEs, or of an integral's derivatives, would take all 255
 * registers, and leave room for too few threads. Two blocks on a multiprocessor allow 128, and 0
 * leaves it to the compiler. */
#if defined(GI_HAS_RARE_PATHS) && !defined(GI_HAS_WIDE_SYSTEM)
#define GI_MAP_BLOCKS 2
#else
#define GI_MAP_BLOCKS 0
#endif

extern "C" __global__ void __launch_bounds__(GI_MAP_THREADS, GI_MAP_BLOCKS)
    GI_KERNEL(GI_ARGUMENT GI_JOB job) {
    const gi_function_job *function = (const gi_function_job *)&job;
    int64_t item = function->first + (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    for (; item < function->end; item += (int64_t)gridDim.x * blockDim.x) {
        do_lanes(&job, item, 1);
        if (GI_HAS_WORKSPACE && gi_cancelled(&function->cancel)) /* few threads share the items */
            return;
    }
}

#else

GI_EXPORT void GI_KERNEL(const void *argument, int64_t piece) {
    const GI_JOB *job = argument;
    GI_JOB own;
    if (GI_HAS_WORKSPACE) {
        own = *job;
        job = &own;
        gi_function_job *function = (gi_function_job *)&own;
        function->work += piece * function->work_words * GI_LANES;
    }
    const gi_function_job *function = (const gi_function_job *)job;
    int64_t item = function->first + piece * function->piece;
    for (int64_t end = gi_min(item + function->piece, function->end); item < end;
         item += GI_LANES) {
        do_lanes(job, item, (int)gi_min(end - item, GI_LANES));
        if (GI_HAS_WORKSPACE && gi_cancelled(&function->cancel))
            return;
    }
}

#endif
