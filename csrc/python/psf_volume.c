/* Every array here is a NumPy array of float64, complex128 or C ints, in C order, that the caller
 * made. */
#include "python/binding.h"

#include "psf/measured.h"
#include "psf/volume.h"

static void *data_of(PyObject *array) {
    return array == Py_None ? NULL : PyArray_DATA((PyArrayObject *)array);
}

static int64_t length_of(PyObject *array, int axis) {
    return array == Py_None ? 0 : PyArray_DIM((PyArrayObject *)array, axis);
}

static double largest_of(PyObject *vector) {
    double largest = 0;
    for (int64_t k = 0; k < length_of(vector, 0); k++)
        largest = gi_fmax(largest, ((const double *)data_of(vector))[k]);
    return largest;
}

/* pupil_rings(a gi_layers, v, planes, breaks, is_vectorial, by_ns, is_interpolating) gives a row of
 * five complex numbers for each gi_ring. */
static PyObject *pupil_rings(PyObject *Py_UNUSED(module), PyObject *args) {
    gi_layers o;
    gi_reach reach;
    PyObject *planes, *breaks;
    int is_vectorial, by_ns, is_interpolating, count;
    if (!PyArg_ParseTuple(args, "(dddddddddd)dOOppp", &o.NA, &o.wvl, &o.ns, &o.ni, &o.ni0, &o.ng,
                          &o.ng0, &o.tg, &o.tg0, &o.ti0, &reach.v, &planes, &breaks, &is_vectorial,
                          &by_ns, &is_interpolating))
        return NULL;
    reach.is_interpolating = is_interpolating;
    const gi_plane *plane = data_of(planes);
    reach.low = reach.high = plane[0];
    for (int64_t k = 1; k < length_of(planes, 0); k++) {
        reach.low = (gi_plane){gi_fmin(reach.low.defocus, plane[k].defocus),
                               gi_fmin(reach.low.depth, plane[k].depth)};
        reach.high = (gi_plane){gi_fmax(reach.high.defocus, plane[k].defocus),
                                gi_fmax(reach.high.depth, plane[k].depth)};
    }
    reach.breaks = data_of(breaks);
    reach.break_count = (int)length_of(breaks, 0);
    if (!py_check(gi_pupil_rule(&o, &reach, is_vectorial, by_ns, NULL, &count)))
        return NULL;
    npy_intp shape[] = {count, sizeof(gi_ring) / sizeof(gi_complex)};
    PyObject *rings = PyArray_SimpleNew(2, shape, NPY_COMPLEX128);
    if (rings && !py_check(gi_pupil_rule(&o, &reach, is_vectorial, by_ns, data_of(rings), &count)))
        Py_CLEAR(rings);
    return rings;
}

/* mix_harmonics(rings, terms, mix) */
static PyObject *mix_harmonics(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *rings, *terms, *mix;
    if (!PyArg_ParseTuple(args, "OOO", &rings, &terms, &mix))
        return NULL;
    int top = (int)length_of(terms, 1) / 2;
    gi_aperture aperture = {data_of(rings), (int)length_of(rings, 0), (int)length_of(mix, 0), NULL,
                            (top + 4) / 2 * 2};
    npy_intp shape[] = {aperture.rings, aperture.orders, aperture.channels, 2};
    PyObject *harmonics = PyArray_SimpleNew(4, shape, NPY_COMPLEX128);
    if (harmonics)
        gi_mix_harmonics(&aperture, data_of(terms), top, data_of(mix), data_of(harmonics));
    return harmonics;
}

/* read_measured_pupil(coefficients, radius, rho, phi), where the last two have one 2-D shape. */
static PyObject *read_measured_pupil(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *coefficients, *rho, *phi;
    gi_measured_pupil pupil;
    if (!PyArg_ParseTuple(args, "OdOO", &coefficients, &pupil.radius, &rho, &phi))
        return NULL;
    pupil.coefficients = data_of(coefficients);
    pupil.side = length_of(coefficients, 0);
    npy_intp shape[] = {length_of(rho, 0), length_of(rho, 1)};
    PyObject *values = PyArray_SimpleNew(2, shape, NPY_COMPLEX128);
    if (values)
        gi_measured_pupil_read(&pupil, data_of(rho), data_of(phi), shape[0] * shape[1],
                               data_of(values));
    return values;
}

/* From (rings, channels, harmonics), of which the first and last may be None. */
static int to_aperture(PyObject *object, void *address) {
    gi_aperture *aperture = address;
    PyObject *rings, *harmonics;
    if (!PyArg_ParseTuple(object, "OiO", &rings, &aperture->channels, &harmonics))
        return 0;
    aperture->ring = data_of(rings);
    aperture->rings = (int)length_of(rings, 0);
    aperture->harmonics = data_of(harmonics);
    aperture->orders = (int)length_of(harmonics, 1);
    return 1;
}

/* From (a row of ints for each gi_tangent, weights, by_ns, the number of derivatives). The arrays
 * may be None. */
static int to_tangents(PyObject *object, void *address) {
    gi_tangents *tangents = address;
    PyObject *table, *weights, *by_ns;
    if (!PyArg_ParseTuple(object, "OOOi", &table, &weights, &by_ns, &tangents->derivatives))
        return 0;
    tangents->tangent = data_of(table);
    tangents->count = (int)length_of(table, 0);
    tangents->weights = data_of(weights);
    tangents->by_ns = data_of(by_ns);
    return 1;
}

/* From (x, across, y, down), all of which may be None. */
static int to_resampling(PyObject *object, void *address) {
    gi_resampling *r = address;
    PyObject *x, *across, *y, *down;
    if (!PyArg_ParseTuple(object, "OOOO", &x, &across, &y, &down))
        return 0;
    int64_t columns = length_of(x, 0);
    r->grid = (gi_points){data_of(x), data_of(y), columns * length_of(y, 0),
                          columns,    0,          hypot(largest_of(x), largest_of(y))};
    r->across = data_of(across);
    r->down = data_of(down);
    r->terms = (int)length_of(across, 1);
    r->columns = (int)length_of(across, 2);
    r->rows = (int)length_of(down, 0);
    return 1;
}

/* psf_fields(placement, progress, aperture, planes, radii, axial, the result's shape, its dtype) */
static PyObject *psf_fields(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *placement, *progress, *planes, *radii, *shape, *dtype;
    gi_stack stack = {0};
    gi_array out;
    py_call call;
    double axial;
    if (!PyArg_ParseTuple(args, "OOO&OOdOO", &placement, &progress, to_aperture, &stack.aperture,
                          &planes, &radii, &axial, &shape, &dtype) ||
        !py_to_form(shape, dtype, &out))
        return NULL;
    if (!py_call_begin(&call, placement, progress) || !py_call_result(&call, &out, NULL))
        return py_call_abandon(&call);
    stack.plane = data_of(planes);
    stack.planes = length_of(planes, 0);
    stack.to_pixels.grid.x = data_of(radii);
    stack.to_pixels.grid.count = stack.to_pixels.grid.columns = length_of(radii, 0);
    return PY_CALL_RUN(&call, gi_psf_fields(&call.call, &stack, axial, &out));
}

/* psf_stack(placement, progress, aperture, tangents, resampling, (emission, resampling, scale,
 * pinhole, is_squared), (nx, twice its centre, ny, twice its centre, sub, pitch), planes, (planes
 * in a volume, normalisation, gives_totals), the result's shape, its dtype) */
static PyObject *psf_stack(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *placement, *progress, *planes, *shape, *dtype;
    gi_stack stack = {0};
    gi_pixels_job *pixels = &stack.pixels;
    gi_array out;
    py_call call;
    int is_squared, normalisation, gives_totals;
    if (!PyArg_ParseTuple(args, "OOO&O&O&(O&O&ddp)(iiiiid)O(lip)OO", &placement, &progress,
                          to_aperture, &stack.aperture, to_tangents, &stack.tangents, to_resampling,
                          &stack.to_pixels, to_aperture, &stack.emission, to_resampling,
                          &stack.over_pinhole, &pixels->emission_scale, &pixels->pinhole,
                          &is_squared, &pixels->x.pixels, &pixels->x.twice_centre,
                          &pixels->y.pixels, &pixels->y.twice_centre, &pixels->sub, &pixels->pitch,
                          &planes, &pixels->depth, &normalisation, &gives_totals, &shape, &dtype) ||
        !py_to_form(shape, dtype, &out))
        return NULL;
    if (!py_call_begin(&call, placement, progress) || !py_call_result(&call, &out, NULL))
        return py_call_abandon(&call);
    pixels->normalisation = normalisation;
    stack.is_squared = is_squared;
    stack.gives_totals = gives_totals;
    stack.plane = data_of(planes);
    stack.planes = length_of(planes, 0);
    return PY_CALL_RUN(&call, gi_psf_stack(&call.call, &stack, &out));
}

PyMethodDef py_psf_volume_functions[] = {
    {"pupil_rings", pupil_rings, METH_VARARGS, NULL},
    {"mix_harmonics", mix_harmonics, METH_VARARGS, NULL},
    {"read_measured_pupil", read_measured_pupil, METH_VARARGS, NULL},
    {"psf_fields", psf_fields, METH_VARARGS, NULL},
    {"psf_stack", psf_stack, METH_VARARGS, NULL},
    {0},
};
