/* The options. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include <popt.h>
#include <voxelnet/detector.h>

#include "unet.h"

static size_t parse_bytes(const char *text)
{
    static const char units[] = "KMGT";
    char *end = NULL;
    double bytes = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    bytes *= unit ? pow(1024, (double)(unit - units + 1)) : 1;
    if (end[unit != NULL] || !(bytes >= 1 && bytes < 0x1p60))
        STOP(BAD_USAGE, "--memory must be like 512M or 2G");
    return (size_t)bytes;
}

static vn_net_input parse_shape(const char *text)
{
    size_t sizes[3];
    size_t count = 0;
    char *end = NULL;
    do {
        sizes[count++] = strtoul(text, &end, 10);
        text = end + 1;
    } while (count < 3 && tolower((unsigned char)*end) == 'x');
    if (count < 2 || *end)
        STOP(BAD_USAGE, "--shape must be like 64x64x64 or 256x256");

    vn_net_input input = {count, 1, .max_size = {1, 1, 1}};
    memcpy(input.max_size + 3 - count, sizes, count * sizeof *sizes);
    return input;
}

static void read_options(int count, const char **arguments, const struct poptOption *table)
{
    for (int i = 1; i < count; i++)
        if (strstr(arguments[i], "!#:+"))
            STOP(BAD_USAGE, "an argument has \"!#:+\", which popt would replace by the next one; choose another name");

    poptContext parser = poptGetContext(NULL, count, arguments, table, 0);
    int code = poptGetNextOpt(parser);
    char mistake[256] = "";
    if (code != -1)
        snprintf(mistake, sizeof mistake, "%s: %s", poptBadOption(parser, 0), poptStrerror(code));
    else if (poptPeekArg(parser))
        snprintf(mistake, sizeof mistake, "%s: is no option", poptPeekArg(parser));
    poptFreeContext(parser);

    if (*mistake)
        STOP(BAD_USAGE, "%s; see --help", mistake);
}

void parse_settings(int count, const char **arguments, settings *asked)
{
    *asked = (settings){
        .classes = 3, .batch = 2, .steps = 100, .tests = 4, .threads = (int)vn_default_threads(), .rate = 0.003};
    char *shape = NULL;
    char *memory = NULL;
    const unsigned number = POPT_ARG_INT | POPT_ARGFLAG_SHOW_DEFAULT;
    const struct poptOption table[] = {
        {"shape", 0, POPT_ARG_STRING, &shape, 0, "of generated samples (default: 32x32x32)", "[Dx]HxW"},
        {"vary", 0, POPT_ARG_NONE, &asked->vary, 0, "give each its own size, from half of that up", NULL},
        {"images", 0, POPT_ARG_STRING, &asked->images, 0, "train on these .npy files instead", "DIR"},
        {"labels", 0, POPT_ARG_STRING, &asked->labels, 0, "their classes, in files of the same names", "DIR"},
        {"classes", 0, number, &asked->classes, 0, "in those, with the background, which is 0", "N"},
        {"batch", 0, number, &asked->batch, 0, "samples in a step", "N"},
        {"steps", 0, number, &asked->steps, 0, "to train for", "N"},
        {"rate", 0, POPT_ARG_DOUBLE | POPT_ARGFLAG_SHOW_DEFAULT, &asked->rate, 0, "at the first step", "RATE"},
        {"test", 0, number, &asked->tests, 0, "samples to hold back and score: the first", "N"},
        {"memory", 0, POPT_ARG_STRING, &memory, 0, "the most that the process may hold", "SIZE"},
        {"threads", 0, number, &asked->threads, 0, "to work with", "N"},
        {"seed", 0, number, &asked->seed, 0, "of weights and generated samples", "N"},
        {"load", 0, POPT_ARG_STRING, &asked->load, 0, "start from these weights", "FILE"},
        {"save", 0, POPT_ARG_STRING, &asked->save, 0, "write the trained ones", "FILE"},
        {"gradients", 0, POPT_ARG_NONE, &asked->gradients, 0, "with the last step's gradients", NULL},
        {"predictions", 0, POPT_ARG_STRING, &asked->predictions, 0, "write the scored samples' logits here", "DIR"},
        POPT_AUTOHELP POPT_TABLEEND};
    read_options(count, arguments, table);

    if (asked->batch < 1 || asked->threads < 1 || asked->threads > 1024 || asked->steps < 0 || asked->tests < 0)
        STOP(BAD_USAGE, "--batch must be at least 1, --threads from 1 to 1024, and --steps and --test at least 0");
    if (!asked->images != !asked->labels || (asked->images ? shape || asked->vary : asked->classes != 3))
        STOP(BAD_USAGE, "give --images and --labels, perhaps with --classes; or else --shape, perhaps with --vary");

    asked->shape = parse_shape(shape ? shape : "32x32x32");
    asked->memory = memory ? parse_bytes(memory) : 0;
    free(shape);
    free(memory);
}
