#include "compute/plan/homography.h"

#include <math.h>

/* Terms that cancel to less than this share of their size are taken to cancel wholly. */
#define CANCELLED 1e-12

struct homography homography_shift(double amount)
{
    return (struct homography){{{1, 0, amount}, {0, 1, amount}, {0, 0, 1}}};
}

struct homography homography_then(struct homography first, struct homography second)
{
    struct homography product = {0};
    for (int i = 0; i < 9; i++)
        for (int k = 0; k < 3; k++)
            product.at[i / 3][i % 3] += second.at[i / 3][k] * first.at[k][i % 3];
    return product;
}

/* With `turn` 1, the product that a cofactor adds; with 2, the one that it takes away. */
static double cofactor_term(const struct homography *map, int row, int column, int turn)
{
    return map->at[(row + 1) % 3][(column + turn) % 3] *
           map->at[(row + 2) % 3][(column + 2 * turn) % 3];
}

bool homography_is_singular(struct homography map)
{
    double determinant = 0, size = 0;
    for (int column = 0; column < 3; column++) {
        double added = map.at[0][column] * cofactor_term(&map, 0, column, 1);
        double taken = map.at[0][column] * cofactor_term(&map, 0, column, 2);
        determinant += added - taken;
        size += fabs(added) + fabs(taken);
    }
    return !(fabs(determinant) > CANCELLED * size);
}

struct homography homography_invert(struct homography map)
{
    struct homography inverse;
    double greatest = 0;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++) {
            inverse.at[column][row] =
                cofactor_term(&map, row, column, 1) - cofactor_term(&map, row, column, 2);
            greatest = fmax(greatest, fabs(inverse.at[column][row]));
        }
    for (int i = 0; i < 9; i++)
        inverse.at[i / 3][i % 3] /= greatest;
    return inverse;
}

/* Twice the signed area of the triangle that the other three points make. */
static double area_without(const double points[8], int corner)
{
    int a = (corner + 1) % 4 * 2, b = (corner + 2) % 4 * 2, c = (corner + 3) % 4 * 2;
    return (points[b] - points[a]) * (points[c + 1] - points[a + 1]) -
           (points[b + 1] - points[a + 1]) * (points[c] - points[a]);
}

/* Weighted by that area, the four points are a parallelogram in homogeneous coordinates. */
bool homography_of_corners(const double points[8], double width, double height,
                           struct homography *map)
{
    double areas[4], total = area_without(points, 0) + area_without(points, 2);
    for (int corner = 0; corner < 4; corner++) {
        areas[corner] = area_without(points, corner);
        if (!(areas[corner] * total > CANCELLED * total * total))
            return false;
    }
    struct homography back;
    for (int row = 0; row < 3; row++) {
        double origin = areas[0] * (row < 2 ? points[row] : 1);
        back.at[row][0] = (areas[1] * (row < 2 ? points[2 + row] : 1) - origin) / width;
        back.at[row][1] = (areas[3] * (row < 2 ? points[6 + row] : 1) - origin) / height;
        back.at[row][2] = origin;
    }
    *map = homography_invert(back);
    return true;
}
