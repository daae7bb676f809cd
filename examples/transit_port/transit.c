/* The transit, ported from docs/algorithm.md and docs/porting.md.
 *
 *     cc -O2 transit.c -o transit_port -lm
 *     cascade conform -- ./transit_port
 *
 * It assumes a little-endian machine, and trusts the runner to send well-formed files.
 */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DONE = 0, BROKEN = 1, REJECTED = 65, UNSUPPORTED = 69 };

static void require(int holds, int status, const char *message) {
    if (holds) return;
    fprintf(stderr, "%s\n", message);
    exit(status);
}

static float *floats(size_t count) {
    float *values = malloc(count * sizeof *values);
    require(values != NULL, BROKEN, "out of memory");
    return values;
}

/* Random numbers */

enum { WORDS = 312, SHIFT = 156 };
typedef struct { uint64_t x[WORDS]; int k; } Mt64; /* x is a ring: x[k + n] replaces x[k] */

static Mt64 seeded(uint64_t seed) {
    Mt64 mt = {{seed}, 0};
    for (int i = 1; i < WORDS; i++)
        mt.x[i] = 6364136223846793005u * (mt.x[i - 1] ^ (mt.x[i - 1] >> 62)) + i;
    return mt;
}

static uint64_t word(Mt64 *mt) {
    const uint64_t low = 0x7FFFFFFF;
    int k = mt->k;
    mt->k = (k + 1) % WORDS;
    uint64_t y = (mt->x[k] & ~low) | (mt->x[mt->k] & low);
    uint64_t z = mt->x[(k + SHIFT) % WORDS] ^ (y >> 1) ^ (y & 1 ? 0xB5026F5AA96619E9 : 0);
    mt->x[k] = z;
    z ^= (z >> 29) & 0x5555555555555555;
    z ^= (z << 17) & 0x71D67FFFEDA60000;
    z ^= (z << 37) & 0xFFF7EEE000000000;
    return z ^ (z >> 43);
}

static float wide(Mt64 *mt) {
    double q = fmin((double)word(mt) / 0x1p64, nextafter(1, 0));
    return (float)(2 * q - 1);
}

/* The transit */

typedef struct { int dim, subcube_dim; float input_scaling, *weights; } Exciter;

static void transit(const Exciter *e, const float *x, float *output) {
    int size = 1 << e->dim, face = 1 << e->subcube_dim;
    float *state = floats(size);
    for (int v = 0; v < size; v++) state[v] = x[v] * e->input_scaling;
    for (int r = 0; r < size; r++) {
        for (int visit = 0; visit < 2 * face - 1; visit++) {
            int v = r ^ (visit < face ? visit : 2 * face - 2 - visit);
            float sum = 0;
            for (int j = 0; j < e->dim; j++)
                sum += e->weights[v * e->dim + j] * state[v ^ (1 << j)];
            state[v] = tanhf(sum);
        }
        output[r] = state[r];
        for (int p = 0; p < face; p++) state[r ^ p] = x[r ^ p] * e->input_scaling;
    }
    free(state);
}

/* The protocol */

static FILE *open_in(const char *folder, const char *name, const char *mode) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, mode);
    require(file != NULL, BROKEN, path);
    return file;
}

/* Where the value of a quoted key starts. No key of a transit case repeats, so this will do for
 * a JSON parser; a port of more stages needs a real one. */
static const char *value(const char *text, const char *key) {
    const char *found = strstr(text, key);
    require(found != NULL, BROKEN, key);
    found += strlen(key);
    return found + strspn(found, ": \n\"(");
}

static Exciter exciter_from(const char *json) {
    Exciter e = {atoi(value(json, "\"dim\"")), atoi(value(json, "\"subcube_dim\"")),
                 strtof(value(json, "\"input_scaling\""), NULL), NULL};
    require(5 <= e.dim && e.dim <= 16, REJECTED, "dim must be from 5 to 16");
    require(1 <= e.subcube_dim && e.subcube_dim <= e.dim, REJECTED,
            "subcube_dim must be from 1 to dim");
    Mt64 mt = seeded(strtoull(value(json, "\"seed\""), NULL, 10));
    float scaling = strtof(value(json, "\"weight_scaling\""), NULL);
    e.weights = floats(e.dim << e.dim);
    for (int i = 0; i < e.dim << e.dim; i++) e.weights[i] = wide(&mt) * scaling;
    return e;
}

/* The features have the type and shape of the fields, so they take the same .npy header.
 * Returns the number of samples. */
static int copy_header(FILE *from, FILE *to) {
    static char header[65536];
    unsigned char start[10];
    require(fread(start, 1, 10, from) == 10, BROKEN, "fields.npy is cut short");
    size_t length = start[8] | start[9] << 8;
    require(fread(header, 1, length, from) == length, BROKEN, "fields.npy is cut short");
    fwrite(start, 1, 10, to);
    fwrite(header, 1, length, to);
    return atoi(value(header, "'shape'"));
}

int main(int argc, char **argv) {
    require(argc == 3, BROKEN, "usage: transit_port INPUT OUTPUT");
    static char json[65536];
    require(fread(json, 1, sizeof json - 1, open_in(argv[1], "case.json", "rb")) > 0, BROKEN,
            "case.json is empty");
    require(atoi(value(json, "\"version\"")) == 1, BROKEN, "unknown version");
    require(!strncmp(value(json, "\"stage\""), "transit\"", 8), UNSUPPORTED, "only the transit");

    Exciter exciter = exciter_from(json);
    FILE *in = open_in(argv[1], "fields.npy", "rb"), *out = open_in(argv[2], "features.npy", "wb");
    size_t size = (size_t)1 << exciter.dim;
    float *field = floats(size), *features = floats(size);
    for (int samples = copy_header(in, out); samples > 0; samples--) {
        require(fread(field, sizeof *field, size, in) == size, BROKEN, "fields.npy is cut short");
        transit(&exciter, field, features);
        fwrite(features, sizeof *features, size, out);
    }
    require(!ferror(out) && fclose(out) == 0, BROKEN, "cannot write features.npy");
    return DONE;
}
