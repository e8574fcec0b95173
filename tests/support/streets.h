/* The paper's network and scans for it, with neither JSON nor files, for `make gpu-check`. */
#ifndef VN_TESTS_STREETS_H
#define VN_TESTS_STREETS_H

#include "datasets/simulator/simulator.h"
#include "voxelnet/model/config.h"

enum {
    STREETS = 4
};

/* The preset `paper`; and the network, loss and optimiser of `lite`. */
vn_config paper_config(void);
vn_config lite_config(void);

/* Simulated, and cut to what KITTI's camera sees. Only the cars are labelled. */
typedef struct {
    vn_scene scenes[STREETS];
    vn_frame_source source;
} streets;

/* They must stay where they were made. */
void streets_make(streets *s, size_t beams);
void streets_free(streets *s);

#endif
