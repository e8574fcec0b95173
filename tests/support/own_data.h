/* A user's own data, as it may go wrong: simulated streets in OpenPCDet's layout, spoilt on purpose. */
#ifndef VN_TESTS_OWN_DATA_H
#define VN_TESTS_OWN_DATA_H

#include "core/sensor.h"
#include "tests/support/testing.h"

enum {
    OWN_FRAMES = 6 /* with the ids 0 to 5 */
};

/* All zeros gives KITTI's sensor, with what lies ahead of it labelled Car, Pedestrian and Cyclist. */
typedef struct {
    vn_sensor sensor; /* that records the streets, unless its intensity scale is 0 */
    bool all_round;   /* labels behind the sensor too */
    const char *car;  /* another name for cars */
    void (*box)(vn_box *box);
    void (*point)(vn_point *point);
} spoiling;

/* Writes NAME/points and NAME/labels in the scratch folder, and returns the path of NAME. */
vn_path put_own_data(const char *name, const spoiling *how);

/* A configuration file for a network that trains in no time. */
vn_path small_network(void);

#endif
