#include <stdint.h>
#include <stdlib.h>

/* How many pairs of values differ by at most `reach`? May reorder `values`. */
int64_t count_close_pairs(int32_t *values, int size, int32_t reach) {
    int64_t count = 0;
    for (int i = 0; i < size; i++)
        for (int j = i + 1; j < size; j++)
            count += abs(values[i] - values[j]) <= reach;
    return count;
}
