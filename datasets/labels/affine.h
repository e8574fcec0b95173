/* Three-by-four matrices, which move and project points. */
#ifndef VN_DATASETS_AFFINE_H
#define VN_DATASETS_AFFINE_H

typedef struct {
    double x, y, z;
} vn_vector;

/* The matrix times a direction, for which the fourth column does not count. */
static inline vn_vector vn_affine_turn(const double m[3][4], vn_vector v)
{
    return (vn_vector){m[0][0] * v.x + m[0][1] * v.y + m[0][2] * v.z, m[1][0] * v.x + m[1][1] * v.y + m[1][2] * v.z,
                       m[2][0] * v.x + m[2][1] * v.y + m[2][2] * v.z};
}

static inline vn_vector vn_affine_move(const double m[3][4], vn_vector point)
{
    vn_vector turned = vn_affine_turn(m, point);
    return (vn_vector){turned.x + m[0][3], turned.y + m[1][3], turned.z + m[2][3]};
}

static inline vn_vector vn_affine_column(const double m[3][4], int column)
{
    return (vn_vector){m[0][column], m[1][column], m[2][column]};
}

static inline double vn_determinant(vn_vector a, vn_vector b, vn_vector c)
{
    return a.x * (b.y * c.z - b.z * c.y) - a.y * (b.x * c.z - b.z * c.x) + a.z * (b.x * c.y - b.y * c.x);
}

/* Undoes vn_affine_turn, by Cramer's rule. */
static inline vn_vector vn_affine_turn_back(const double m[3][4], vn_vector v)
{
    vn_vector a = vn_affine_column(m, 0);
    vn_vector b = vn_affine_column(m, 1);
    vn_vector c = vn_affine_column(m, 2);
    double whole = vn_determinant(a, b, c);
    return (vn_vector){vn_determinant(v, b, c) / whole, vn_determinant(a, v, c) / whole,
                       vn_determinant(a, b, v) / whole};
}

static inline vn_vector vn_affine_move_back(const double m[3][4], vn_vector point)
{
    return vn_affine_turn_back(m, (vn_vector){point.x - m[0][3], point.y - m[1][3], point.z - m[2][3]});
}

#endif
