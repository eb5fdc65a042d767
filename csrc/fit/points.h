/* The sums over a fit's points, at its trial. Generated code defines
 *
 *     gi_prepare(job, item, p, is_last, closure)
 *                                             what all points share; returns a status
 *     gi_read_points(job, closure, index, count, columns, failed)
 *                                             the GI_COLUMNS values that do not depend on p, for
 * the point whose index along axis d is index[d * GI_LANES + l] gi_sample_model(job, closure,
 * columns, count, rows, pitch, failed) rows[k * pitch + l]: J's row, the residual, and the terms of
 * the totals
 *
 * Rows are gathered in a tile, and then multiplied. A tile is the CPU's lanes several times over.
 * On a GPU each thread has a tile of one row, and sums of its own in registers; or for many
 * parameters, a warp has one tile and one set of sums, in shared memory. */
#ifndef GI_FIT_POINTS_H
#define GI_FIT_POINTS_H

#include "fit/state.h"
#include "maths/warp.h"

#ifdef __CUDACC_RTC__
#define GI_SHARES_TILE (GI_PARAMETERS > GI_NARROW_PARAMETERS)
#define GI_SUMS_IN_REGISTERS (!GI_SHARES_TILE)
enum { GI_TILE = GI_SHARES_TILE ? GI_WARP : 1, GI_DOT_LANES = 1, GI_CACHE_WORDS = 0 };
enum { GI_TILE_PITCH = GI_TILE | 1 }; /* against bank conflicts */
#else
#define GI_SHARES_TILE 0
#define GI_SUMS_IN_REGISTERS 0
enum { GI_TILE = 64, GI_TILE_PITCH = GI_TILE, GI_DOT_LANES = 64 / sizeof(gi_real) };
enum { GI_CACHE_WORDS = GI_NESTS ? 0 : 8192 }; /* for the columns of a short fit */
#endif

enum { GI_TILE_ROWS = GI_RESIDUAL + 1 + GI_SHORTFALLS, GI_COLUMN_WORDS = GI_COLUMNS * GI_LANES };

/* The threads that share a fit. All make each call, and get the same bits. */
typedef struct {
    int rank, size;
    unsigned mask;
} gi_party;

#ifdef __CUDACC_RTC__

GI_INLINE gi_party gi_party_of(int size) {
    const int lane = (int)threadIdx.x % GI_WARP;
    const gi_party party = {lane & (size - 1), size,
                            GI_ALL_LANES >> (GI_WARP - size) << (lane & -size)};
    return party;
}

#define gi_party_sync(party) __syncwarp((party).mask)
#define gi_party_any(party, condition) __any_sync((party).mask, condition)
#define gi_party_swap(party, value, distance) __shfl_xor_sync((party).mask, value, distance)

#else

GI_INLINE gi_party gi_party_of(int size) {
    (void)size;
    const gi_party party = {0, 1, 1};
    return party;
}

#define gi_party_sync(party) (void)0
#define gi_party_any(party, condition) (condition)
#define gi_party_swap(party, value, distance) (value)

#endif

/* The memory of one fit. */
typedef struct {
    gi_fit_state fit;
    gi_fit_sums sums;
    double work[GI_TRIANGLE];
    gi_real tile[GI_TILE > 1 ? GI_TILE_ROWS * GI_TILE_PITCH : 1];
    double cache[GI_CACHE_WORDS + 1];
} gi_fit_room;

/* Whether a thread writes to that. */
GI_INLINE bool gi_owns_room(gi_party party) {
    return !GI_SHARES_TILE || party.rank == 0;
}

GI_INLINE void gi_sync_room(gi_party party) {
    (void)party;
    if (GI_SHARES_TILE)
        gi_party_sync(party);
}

/* Sums that a GPU's thread keeps in registers, for a few dozen points. Wider tiles need none. */
#if GI_SUMS_IN_REGISTERS
typedef gi_real gi_partial;
#else
typedef double gi_partial;
#endif

GI_INLINE gi_real gi_real_fma(gi_real a, gi_real b, gi_real c) {
    return sizeof a == 4 ? gi_fmaf((float)a, (float)b, (float)c) : (gi_real)gi_fma(a, b, c);
}

/* Adds the products of two rows of a tile to a sum, or without a second the first row itself. */
GI_INLINE void gi_add_dot(gi_partial *sum, const gi_real *a, const gi_real *b, int count) {
    gi_real part[GI_DOT_LANES] = {GI_TILE == 1 ? (gi_real)*sum : 0};
    for (int t = 0; t < count; t += GI_DOT_LANES)
        for (int l = 0; l < GI_DOT_LANES; l++)
            part[l] = b ? gi_real_fma(a[t + l], b[t + l], part[l]) : part[l] + a[t + l];
    GI_UNROLL
    for (int width = GI_DOT_LANES / 2; width > 0; width /= 2)
        for (int l = 0; l < width; l++)
            part[l] += part[l + width];
    *sum = GI_TILE == 1 ? part[0] : *sum + part[0];
}

/* Takes the first `count` points of a tile into some sums, or their rows into the room's factors.
 */
GI_INLINE void gi_take_tile(gi_party party, gi_fit_room *room, bool is_rotating, gi_real *tile,
                            int count, gi_partial *matrix, gi_partial *total) {
    const int rank = GI_SHARES_TILE ? party.rank : 0, step = GI_SHARES_TILE ? GI_WARP : 1;
    for (int t = count; GI_LANES % GI_DOT_LANES && t % GI_DOT_LANES; t++) /* spare lanes are 0 */
        for (int k = 0; k < GI_TILE_ROWS; k++)
            tile[k * GI_TILE_PITCH + t] = 0;
    gi_sync_room(party);
    GI_UNROLL_IF_NARROW
    for (int k = rank; k < GI_SHORTFALLS; k += step)
        gi_add_dot(total + k, tile + (GI_RESIDUAL + 1 + k) * GI_TILE_PITCH, 0, count);
    if (!is_rotating) {
        GI_EACH_PARAMETER (j) {
            GI_UNROLL_IF_NARROW
            for (int k = j + rank; k <= GI_RESIDUAL; k += step)
                gi_add_dot(matrix + GI_UPPER_AT(j, k), tile + j * GI_TILE_PITCH,
                           tile + k * GI_TILE_PITCH, count);
        }
    }
    GI_NO_UNROLL
    for (int t = 0; is_rotating && rank == 0 && t < count; t++) {
        const int at = GI_TILE > 1 ? t : 0; /* a constant keeps a thread's tile in registers */
        double row[GI_RESIDUAL + 1];
        GI_EACH_PARAMETER (j)
            row[j] = gi_has_bit(room->fit.fixed, j) ? 0 : tile[j * GI_TILE_PITCH + at];
        row[GI_RESIDUAL] = tile[GI_RESIDUAL * GI_TILE_PITCH + at];
        gi_add_row(room->work, row, 1);
    }
    gi_sync_room(party);
}

/* A point's index along each axis. */
typedef struct {
    int along[GI_AXES];
} gi_place;

GI_INLINE gi_place gi_place_of(const gi_fit_job *job, int point) {
    gi_place place;
    GI_UNROLL
    for (int d = GI_AXES - 1; d >= 0; d--) {
        const int length = job->shape[GI_WHOLE_DIMS - GI_AXES + d];
        place.along[d] = d ? point % length : point;
        point = d ? point / length : 0;
    }
    return place;
}

/* Moves on by carries, which cost less than divisions. */
GI_INLINE void gi_place_add(const gi_fit_job *job, gi_place *place, gi_place step) {
    bool carries = false;
    GI_UNROLL
    for (int d = GI_AXES - 1; d >= 0; d--) {
        const int length = job->shape[GI_WHOLE_DIMS - GI_AXES + d];
        place->along[d] += step.along[d] + carries;
        carries = d > 0 && place->along[d] >= length;
        place->along[d] -= carries ? length : 0;
    }
}

GI_INLINE void gi_flush(gi_fit_room *room, gi_partial *matrix, gi_partial *total) {
    GI_EACH_FROM (k, 0, GI_TRIANGLE)
        room->sums.matrix[k] += matrix[k], matrix[k] = 0;
    GI_EACH_FROM (k, 0, GI_SHORTFALLS)
        room->sums.total[k] += total[k], total[k] = 0;
}

/* Adds the points from `first` up to `end` to the sums. Returns the status of any inner solvers. */
GI_INLINE int gi_sum_points(const gi_fit_job *job, int64_t item, gi_party party, int first, int end,
                            gi_fit_room *room, gi_partial *matrix, gi_partial *total) {
    const gi_function_job *function = &job->function;
    const bool is_rotating = room->fit.is_rotating;
    const bool has_cache = GI_CACHE_WORDS > 0 && job->phase == GI_FIT_WHOLLY &&
                           (end / GI_LANES + 1) * (int64_t)GI_COLUMN_WORDS <= GI_CACHE_WORDS;
    const bool is_cached = has_cache && room->fit.has_point;
    gi_real own_tile[GI_TILE_ROWS], *tile = GI_TILE > 1 ? room->tile : own_tile;
    gi_closure closure;
    int status = gi_prepare(function, item, room->fit.trial, room->fit.is_last, &closure);
    int filled = 0;
    const gi_place step = gi_place_of(job, party.size);
    gi_place place = gi_place_of(job, first + party.rank);
    GI_NO_UNROLL
    for (int at = first, turn = 0; at < end; at += party.size * GI_LANES, turn++) {
        const int count = (int)gi_min(end - at - party.rank, GI_LANES);
        if (count > 0) {
            double own_columns[GI_COLUMN_WORDS], index[GI_AXES * GI_LANES];
            double *columns = has_cache ? room->cache + turn * GI_COLUMN_WORDS : own_columns;
            int failed[GI_LANES] = {0};
            if (!is_cached) {
                GI_EACH {
                    GI_UNROLL
                    for (int d = 0; d < GI_AXES; d++)
                        index[d * GI_LANES + l] = place.along[d];
                    if (l + 1 < count || count == GI_LANES) /* spare lanes repeat the last point */
                        gi_place_add(job, &place, step);
                }
                gi_read_points(function, &closure, index, count, columns, failed);
            }
            gi_real *rows = tile + (GI_SHARES_TILE ? party.rank : GI_TILE > 1 ? filled : 0);
            gi_sample_model(function, &closure, columns, count, rows, GI_TILE_PITCH, failed);
            GI_EACH status = GI_NESTS ? gi_worse(status, failed[l]) : status;
        }
        filled += GI_SHARES_TILE ? (int)gi_min(end - at, GI_WARP) : count;
        if (filled == GI_TILE || (filled > 0 && end - at <= party.size * GI_LANES)) {
            gi_take_tile(party, room, is_rotating, tile, GI_TILE > 1 ? filled : 1, matrix, total);
            filled = 0;
        }
        if (GI_TILE == 1 && turn % 64 == 63)
            gi_flush(room, matrix, total);
        const int period = GI_NESTS ? 4 : 1024;
        if (turn % period == period - 1 && gi_party_any(party, gi_cancelled(&function->cancel)))
            break;
    }
    return status;
}

/* Adds the sums that an earlier launch has found for each chunk. */
GI_INLINE void gi_sum_chunks(const gi_fit_job *job, int64_t item, gi_party party, gi_fit_room *room,
                             gi_fit_sums *sums) {
    const gi_fit_sums *chunks = (const gi_fit_sums *)job->partials + item * job->chunks;
    const int rank = GI_SHARES_TILE ? party.rank : 0, step = GI_SHARES_TILE ? GI_WARP : 1;
    const bool is_rotating = room->fit.is_rotating;
    GI_NO_UNROLL
    for (int c = party.rank - rank; c < job->chunks; c += party.size / step) {
        GI_UNROLL_IF_NARROW
        for (int k = rank; k < GI_TOTALS; k += step)
            sums->total[k] += chunks[c].total[k];
        if (!is_rotating)
            GI_UNROLL_IF_NARROW for (int k = rank; k < GI_TRIANGLE; k += step) sums->matrix[k] +=
                chunks[c].matrix[k];
        else if (rank == 0)
            gi_add_factors(room->work, chunks[c].matrix);
    }
}

/* Gives each thread's room the factors of all their rows. */
GI_OUTLINE void gi_join_factors(gi_party party, gi_fit_room *room) {
    double *own = room->work, *other = room->sums.matrix;
    GI_NO_UNROLL
    for (int distance = GI_SHARES_TILE ? 0 : party.size / 2; distance > 0; distance /= 2) {
        GI_NO_UNROLL
        for (int k = 0; k < GI_TRIANGLE; k++) { /* both threads join them in the same order */
            const double mine = own[k], theirs = gi_party_swap(party, mine, distance);
            own[k] = party.rank & distance ? theirs : mine;
            other[k] = party.rank & distance ? mine : theirs;
        }
        gi_add_factors(own, other);
    }
    if (gi_owns_room(party))
        memcpy(other, own, sizeof room->work);
}

/* Leaves in the room the sums over some points, or in a round's step over all chunks. */
GI_INLINE void gi_fit_evaluate(const gi_fit_job *job, int64_t item, gi_party party, int first,
                               int end, gi_fit_room *room) {
    const bool is_rotating = room->fit.is_rotating;
    gi_fit_sums *sums = &room->sums;
    if (gi_owns_room(party))
        memset(sums, 0, sizeof *sums);
    if (is_rotating && gi_owns_room(party))
        memset(room->work, 0, sizeof room->work);
    gi_sync_room(party);
    int status = GI_FINE;
    if (job->phase == GI_FIT_STEP) {
        gi_sum_chunks(job, item, party, room, sums);
    } else {
#if GI_SUMS_IN_REGISTERS
        gi_partial matrix[GI_TRIANGLE] = {0}, total[GI_SHORTFALLS] = {0};
        status = gi_sum_points(job, item, party, first, end, room, matrix, total);
        gi_flush(room, matrix, total);
#else
        status = gi_sum_points(job, item, party, first, end, room, sums->matrix, sums->total);
#endif
    }
    gi_sync_room(party);
    if (GI_NESTS) {
        const bool has_failed = gi_party_any(party, status > GI_ROUNDOFF);
        const bool falls_short = gi_party_any(party, status == GI_ROUNDOFF);
        if (gi_owns_room(party)) {
            sums->total[GI_COST] += has_failed ? NAN : 0;
            sums->total[GI_SHORTFALLS] += falls_short;
        }
    }
    if (GI_SUMS_IN_REGISTERS && party.size > 1) {
        gi_fit_sums own = *sums;
        GI_NO_UNROLL
        for (int distance = party.size / 2; distance > 0; distance /= 2) {
            GI_EACH_FROM (k, 0, GI_TRIANGLE)
                own.matrix[k] += gi_party_swap(party, own.matrix[k], distance);
            GI_EACH_FROM (k, 0, GI_TOTALS)
                own.total[k] += gi_party_swap(party, own.total[k], distance);
        }
        *sums = own;
    }
    if (is_rotating)
        gi_join_factors(party, room);
    gi_sync_room(party);
}

#endif
