/* A function that can fail returns a status and leaves a message for its thread. */
#ifndef GI_ERROR_H
#define GI_ERROR_H

typedef enum {
    GI_OK = 0,
    GI_VALUE_ERROR,
    GI_MEMORY_ERROR,
    GI_DEVICE_ERROR,
    GI_NO_GPU, /* a device error that is nobody's fault: the machine shows no GPU */
    GI_RAISED, /* a callback failed (Ctrl-C, the compiler), and its owner holds the reason */
} gi_status;

__attribute__((format(printf, 1, 2))) void gi_error_set(const char *format, ...);
const char *gi_error_message(void);

/* return GI_FAIL(GI_VALUE_ERROR, "n is %d", n); */
#define GI_FAIL(status, ...) (gi_error_set(__VA_ARGS__), (status))

#define GI_TRY(call)                                                                               \
    do {                                                                                           \
        gi_status tried = (call);                                                                  \
        if (tried != GI_OK)                                                                        \
            return tried;                                                                          \
    } while (0)

#endif
