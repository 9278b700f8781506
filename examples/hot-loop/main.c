/* Draws a fresh input from the seed, so that no answer can be worked out ahead. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 30000, REACH = 1000 };

int64_t count_close_pairs(int32_t *values, int size, int32_t reach);

int main(void) {
    static int32_t values[SIZE];
    uint64_t state = strtoull(getenv("JUMAR_SEED"), NULL, 10);
    for (int i = 0; i < SIZE; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        values[i] = (int32_t)(state >> 44);
    }
    char path[4096];
    snprintf(path, sizeof path, "%s/count", getenv("JUMAR_OUT"));
    FILE *out = fopen(path, "w");
    fprintf(out, "%lld\n", (long long)count_close_pairs(values, SIZE, REACH));
    return fclose(out);
}
