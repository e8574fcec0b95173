/* From a command's options to its configuration and its model. */
#ifndef VN_TOOLS_MODELS_H
#define VN_TOOLS_MODELS_H

#include "tools/console.h"
#include "tools/options.h"
#include "tools/pictures/birds_eye.h"
#include "voxelnet/train/choice.h"

/* The configuration in --model, or else --preset, or else `lite`. Over that come --config,
 * --range, --min-score and the sensor's options. */
vn_status vn_model_choose(const vn_options *options, vn_console *console, vn_model_choice *choice, vn_error *error);

/* Just those last options, as a configuration's JSON. With --sweeps, a new network takes the points' time too. */
vn_listing vn_config_changes(const vn_options *options);

/* A model to run: --model or else the shipped one, which must fit the configuration exactly, unless that was
 * fitted to a data set. */
vn_status vn_model_open(const vn_options *options, vn_console *console, vn_model **model, vn_error *error);

/* A model to train: untrained, but for what it can take from --model, if that is given. */
vn_status vn_model_start(const vn_model_choice *choice, uint64_t seed, vn_console *console, vn_model **model,
                         vn_error *error);

/* For pictures. It borrows the range. */
vn_setting vn_setting_of(const vn_config *config);

#endif
