/* The mock for NVRTC. A program is a temporary folder that compile.sh works in. */
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "module.h"

enum { SUCCESS, OUT_OF_MEMORY, CREATION_FAILURE, INVALID_PROGRAM = 4, INVALID_OPTION, COMPILATION };

typedef struct {
    char folder[PATH_MAX / 2];
    size_t architecture;
} program;

/* Python reads and writes these by name. */
EMU_EXPORT long emu_nvrtc_major, emu_nvrtc_minor;
EMU_EXPORT _Atomic long emu_compilations;
EMU_EXPORT char emu_script[PATH_MAX];

static FILE *open_file(const program *self, const char *name, const char *mode) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", self->folder, name);
    for (char *end = path + strlen(self->folder) + 1; (end = strchr(end, '/')); *end++ = '/') {
        *end = '\0';
        mkdir(path, 0700);
    }
    return fopen(path, mode);
}

static bool write_file(const program *self, const char *name, const char *text) {
    FILE *file = open_file(self, name, "we");
    if (!file)
        return false;
    bool written = fputs(text, file) >= 0;
    return fclose(file) == 0 && written;
}

/* Gives the file's size, 0 if it is missing, and its bytes too unless `to` is NULL. */
static size_t read_file(const program *self, const char *name, void *to) {
    FILE *file = open_file(self, name, "re");
    if (!file)
        return 0;
    struct stat status;
    size_t size = fstat(fileno(file), &status) == 0 ? status.st_size : 0;
    if (to)
        size = fread(to, 1, size, file);
    fclose(file);
    return size;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

/* Runs without LD_PRELOAD: a sanitizer in the compiler would slow it and report its leaks. */
static bool run(char **command) {
    size_t count = 0, kept = 0;
    while (environ[count])
        count++;
    char *environment[count + 1];
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], "LD_PRELOAD=", 11) != 0)
            environment[kept++] = environ[i];
    environment[kept] = NULL;

    pid_t child;
    int status = -1;
    if (posix_spawn(&child, command[0], NULL, NULL, command, environment) == 0)
        while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
        }
    return status == 0;
}

/* Gives how many architectures this version supports, and lists them. */
static int supported(int list[static 32]) {
    static const int all[] = {50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 120};
    int oldest = emu_nvrtc_major >= 13 ? 75 : 50, count = 0;
    int newest = emu_nvrtc_major * 100 + emu_nvrtc_minor >= 1208 ? 120 : 90;
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (all[i] >= oldest && all[i] <= newest)
            list[count++] = all[i];
    return count;
}

/* The architecture that the option names, or 0 if it names no supported one. */
static int named_architecture(const char *option) {
    int list[32], count = supported(list);
    for (int i = 0; i < count; i++) {
        char spelling[40];
        snprintf(spelling, sizeof spelling, "--gpu-architecture=sm_%d", list[i]);
        if (strcmp(option, spelling) == 0)
            return list[i];
    }
    return 0;
}

EMU_EXPORT int nvrtcVersion(int *major, int *minor) {
    *major = (int)emu_nvrtc_major;
    *minor = (int)emu_nvrtc_minor;
    return SUCCESS;
}

EMU_EXPORT int nvrtcGetNumSupportedArchs(int *count) {
    *count = supported((int[32]){0});
    return SUCCESS;
}

EMU_EXPORT int nvrtcGetSupportedArchs(int *architectures) {
    int list[32], count = supported(list);
    memcpy(architectures, list, count * sizeof *list);
    return SUCCESS;
}

EMU_EXPORT const char *nvrtcGetErrorString(int result) {
    static const char *const names[] = {"NVRTC_SUCCESS",
                                        "NVRTC_ERROR_OUT_OF_MEMORY",
                                        "NVRTC_ERROR_PROGRAM_CREATION_FAILURE",
                                        "NVRTC_ERROR_INVALID_INPUT",
                                        "NVRTC_ERROR_INVALID_PROGRAM",
                                        "NVRTC_ERROR_INVALID_OPTION",
                                        "NVRTC_ERROR_COMPILATION"};
    return result >= 0 && result <= COMPILATION ? names[result] : "NVRTC_ERROR unknown";
}

EMU_EXPORT int nvrtcDestroyProgram(program **self) {
    if (!*self)
        return INVALID_PROGRAM;
    nftw((*self)->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*self);
    *self = NULL;
    return SUCCESS;
}

EMU_EXPORT int nvrtcCreateProgram(program **created, const char *source, const char *name,
                                  int count, const char **headers, const char **header_names) {
    program *self = calloc(1, sizeof *self);
    if (!self)
        return OUT_OF_MEMORY;
    const char *temporary = getenv("TMPDIR");
    snprintf(self->folder, sizeof self->folder, "%s/emulated-nvrtc-XXXXXX",
             temporary && *temporary ? temporary : "/tmp");
    char *text = NULL;
    if (!mkdtemp(self->folder)) {
        free(self);
        return CREATION_FAILURE;
    }
    bool made = asprintf(&text, "#line 1 \"%s\"\n%s", name ? name : "program", source) >= 0;
    bool written = made && write_file(self, "source.cu", text);
    if (made)
        free(text);
    for (int i = 0; i < count && written; i++)
        written = write_file(self, header_names[i], headers[i]);
    if (!written)
        nvrtcDestroyProgram(&self);
    *created = self;
    return written ? SUCCESS : CREATION_FAILURE;
}

EMU_EXPORT int nvrtcCompileProgram(program *self, int count, char **options) {
    char macro[40], *command[count + 5];
    int words = 0;
    command[words++] = "/bin/sh";
    command[words++] = emu_script;
    command[words++] = self->folder;
    command[words++] = macro;
    self->architecture = 75;
    for (int i = 0; i < count; i++) {
        if (strncmp(options[i], "-D", 2) == 0) {
            command[words++] = options[i];
        } else if (strcmp(options[i], "--fmad=false") == 0) {
            command[words++] = "-ffp-contract=off";
        } else if (named_architecture(options[i])) {
            self->architecture = named_architecture(options[i]);
        } else if (strcmp(options[i], "--std=c++17") != 0 && strcmp(options[i], "-lineinfo") != 0 &&
                   strcmp(options[i], "--no-cache") != 0) {
            char log[EMU_MESSAGE];
            snprintf(log, sizeof log, "The emulated NVRTC does not support %s\n", options[i]);
            write_file(self, "log", log);
            return INVALID_OPTION;
        }
    }
    command[words] = NULL;
    snprintf(macro, sizeof macro, "-D__CUDA_ARCH__=%zu0", self->architecture);
    emu_compilations++;
    return run(command) ? SUCCESS : COMPILATION;
}

EMU_EXPORT int nvrtcGetProgramLogSize(program *self, size_t *size) {
    *size = read_file(self, "log", NULL) + 1;
    return SUCCESS;
}

EMU_EXPORT int nvrtcGetProgramLog(program *self, char *log) {
    log[read_file(self, "log", log)] = '\0';
    return SUCCESS;
}

EMU_EXPORT int nvrtcGetCUBINSize(program *self, size_t *size) {
    size_t library = read_file(self, "module.so", NULL);
    *size = sizeof(emu_image) + library;
    return library ? SUCCESS : INVALID_PROGRAM;
}

EMU_EXPORT int nvrtcGetCUBIN(program *self, emu_image *image) {
    *image = (emu_image){EMU_MAGIC, self->architecture, read_file(self, "module.so", image + 1), 0};
    image->checksum = emu_checksum(image);
    return image->size ? SUCCESS : INVALID_PROGRAM;
}
