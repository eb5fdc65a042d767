#include "quad/box_rule.h"

void gi_box_rule_fill(double *table, int dimensions) {
    const double n = dimensions;
    const double inner = sqrt(9.0 / 70) / 2, outer = sqrt(9.0 / 10) / 2,
                 corner = sqrt(9.0 / 19) / 2;
    /* For the centre, the inner and outer points on the axes, those in two axes, and the corners.
     */
    const double seventh[] = {(12824 - 9120 * n + 400 * n * n) / 19683, 980.0 / 6561,
                              (1820 - 400 * n) / 19683, 200.0 / 19683,
                              6859.0 / 19683 / (1 << dimensions)};
    const double fifth[] = {(729 - 950 * n + 50 * n * n) / 729, 245.0 / 486, (265 - 100 * n) / 1458,
                            25.0 / 729, 0};
    int row = gi_box_row(dimensions), point = 1, family[24 * 17] = {0};
    for (int i = 0; i < (dimensions + 2) * row; i++)
        table[i] = i < dimensions * row ? 0.5 : 0;
    for (int d = 0; d < dimensions; d++) {
        for (int k = 0; k < 4; k++, point++) {
            family[point] = 1 + k / 2;
            table[d * row + point] += (k % 2 ? 1 : -1) * (k < 2 ? inner : outer);
        }
    }
    for (int d = 0; d < dimensions; d++) {
        for (int k = 0; k < 4 * d; k++, point++) {
            family[point] = 3;
            table[d * row + point] += k & 1 ? outer : -outer;
            table[k / 4 * row + point] += k & 2 ? outer : -outer;
        }
    }
    for (int k = 0; k < 1 << dimensions; k++, point++) {
        family[point] = 4;
        for (int d = 0; d < dimensions; d++)
            table[d * row + point] += k >> d & 1 ? corner : -corner;
    }
    for (int i = 0; i < point; i++) {
        table[dimensions * row + i] = seventh[family[i]];
        table[(dimensions + 1) * row + i] = seventh[family[i]] - fifth[family[i]];
    }
}
