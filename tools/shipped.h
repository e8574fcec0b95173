/* The trained model that is built into the program, unless that was made with NO_MODEL=1. */
#ifndef VN_TOOLS_SHIPPED_H
#define VN_TOOLS_SHIPPED_H

#include "core/file.h"

/* Stands for it wherever a model file is asked for. A file of that name is ./shipped. */
#define VN_SHIPPED "shipped"

bool vn_is_shipped(const char *model);

/* Where the model of that name is. */
vn_status vn_model_origin(const char *model, vn_origin *origin, vn_error *error);

/* Takes its bytes out of the resident memory, once they have been read. They can be read again. */
void vn_shipped_release(void);

#endif
