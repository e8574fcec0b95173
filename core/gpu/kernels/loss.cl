/* The detection loss and its gradient, as core/cpu/loss.c has them. */

/* As in core/kernels.h. */
enum {
    BOX_VALUES = 7,
    DIRECTIONS = 2,
    ROLE_IGNORED = -1,
    ROLE_POSITIVE = 1,
};

FUNCTION float sigmoid(float logit)
{
    float decay = exp(-fabs(logit));
    return (logit < 0 ? decay : 1) / (1 + decay);
}

/* -log(sigmoid(logit)) */
FUNCTION float surprise(float logit)
{
    return (logit < 0 ? -logit : 0) + log1p(exp(-fabs(logit)));
}

/* Each term reads its target, and leaves its gradient in the target's place. */

FUNCTION float score_term(const vn_gpu_anchor_loss loss, float logit, GLOBAL float *target)
{
    const float grade = *target;
    if (grade > 0 && grade < 1) {
        *target = loss.present_weight * (sigmoid(logit) - grade);
        return loss.present_weight *
               (grade * (surprise(logit) + log(grade)) + (1 - grade) * (surprise(-logit) + log1p(-grade)));
    }

    const float wanted = grade > 0 ? 1 : -1;
    const float entropy = surprise(wanted * logit);
    const float wrong = sigmoid(-wanted * logit);
    const float weight = (grade > 0 ? loss.present_weight : loss.absent_weight) * (loss.focal ? wrong * wrong : 1);
    *target = -wanted * weight * (wrong + (loss.focal ? 2 * (1 - wrong) * entropy : 0));
    return weight * entropy;
}

FUNCTION float box_term(const vn_gpu_anchor_loss loss, const GLOBAL float *box, GLOBAL float *targets)
{
    float sum = 0;
    for (uint32_t i = 0; i < BOX_VALUES; i++) {
        bool through_sine = loss.sine_yaw && i == BOX_VALUES - 1;
        float difference = box[i] - targets[i];
        float miss = through_sine ? sin(difference) : difference;
        bool near = fabs(miss) < loss.beta;

        sum += near ? miss * miss / (2 * loss.beta) : fabs(miss) - loss.beta / 2;
        float slope = near ? miss / loss.beta : copysign(1.0f, miss);
        targets[i] = loss.box_weight * slope * (through_sine ? cos(difference) : 1);
    }
    return loss.box_weight * sum;
}

FUNCTION float direction_term(const vn_gpu_anchor_loss loss, const GLOBAL float *logits, uint32_t bin,
                              GLOBAL float *gradients)
{
    float margin = logits[bin] - logits[1 - bin];
    float slope = loss.direction_weight * sigmoid(-margin);
    gradients[1 - bin] = slope;
    gradients[bin] = -slope;
    return loss.direction_weight * surprise(margin);
}

/* A thread takes an anchor. */
KERNEL(anchor_loss, vn_gpu_anchor_loss)
{
    SHARED wide room[VN_GPU_GROUP];
    wide score_sum = widen(0);
    wide box_sum = widen(0);
    wide direction_sum = widen(0);

    FOR_ITEMS (item, (uint64_t)call.map.rows * call.anchors) {
        const uint32_t anchor = item % call.anchors;
        const GLOBAL float *values = floats_of(MATRIX(call.map)) + item / call.anchors * call.map.stride;
        GLOBAL float *targets = floats_of(MATRIX(call.targets)) + item / call.anchors * call.targets.stride;
        const uint32_t box = call.anchors * call.classes + anchor * BOX_VALUES;
        const uint32_t direction = call.anchors * (call.classes + BOX_VALUES) + anchor * DIRECTIONS;
        const int role = (int)targets[direction];

        for (uint32_t i = anchor * call.classes; i < (anchor + 1) * call.classes; i++) {
            if (role == ROLE_IGNORED)
                targets[i] = 0;
            else
                score_sum = plus(score_sum, widen(score_term(call, values[i], targets + i)));
        }

        if (role >= ROLE_POSITIVE) {
            float term = direction_term(call, values + direction, role > ROLE_POSITIVE, targets + direction);
            direction_sum = plus(direction_sum, widen(term));
            box_sum = plus(box_sum, widen(box_term(call, values + box, targets + box)));
        } else {
            for (uint32_t i = 0; i < BOX_VALUES; i++)
                targets[box + i] = 0;
            targets[direction] = targets[direction + 1] = 0;
        }
    }

    store_total(room, MATRIX(call.totals), 0, score_sum);
    store_total(room, MATRIX(call.totals), 1, box_sum);
    store_total(room, MATRIX(call.totals), 2, direction_sum);
}
