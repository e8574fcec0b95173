/* The loss of a map's scores and its gradient, as core/cpu/loss.c has them. */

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

/* Reads its target, and leaves its gradient in the target's place. */
FUNCTION float score_term(const vn_gpu_classification_loss loss, float logit, GLOBAL float *target)
{
    const float grade = *target;
    if (grade <= -1)
        return *target = 0;
    if (grade > 0 && grade < 1) {
        *target = loss.present_weight * (sigmoid(logit) - grade);
        return loss.present_weight *
               (grade * (surprise(logit) + log(grade)) + (1 - grade) * (surprise(-logit) + log1p(-grade)));
    }

    const float wanted = grade > 0 ? 1 : -1;
    const float entropy = surprise(wanted * logit);
    const float wrong = sigmoid(-wanted * logit);
    const float kept = (1 + grade) * (1 + grade);
    const float weight =
        (grade > 0 ? loss.present_weight : loss.absent_weight * kept * kept) * (loss.focal ? wrong * wrong : 1);
    *target = -wanted * weight * (wrong + (loss.focal ? 2 * (1 - wrong) * entropy : 0));
    return weight * entropy;
}

FUNCTION bool is_labelled(const vn_gpu_classification_loss loss, uint32_t cell)
{
    if (loss.sector[0] == 0 && loss.sector[1] == 0)
        return true;
    const float x = narrow(plus(loss.corner[0], times(loss.size[0], widen((float)(cell % loss.width) + 0.5f))));
    const float y = narrow(plus(loss.corner[1], times(loss.size[1], widen((float)(cell / loss.width) + 0.5f))));
    return x * loss.sector[0] + y * loss.sector[1] >= loss.sector[2] * sqrt(x * x + y * y);
}

KERNEL(classification_loss, vn_gpu_classification_loss)
{
    SHARED wide room[VN_GPU_GROUP];
    SHARED uint32_t verdict;
    wide sum = widen(0);

    FOR_ITEMS (item, (uint64_t)call.logits.rows * call.logits.columns) {
        const uint64_t row = item / call.logits.columns;
        const uint32_t column = item % call.logits.columns;
        const float logit = floats_of(MATRIX(call.logits))[row * call.logits.stride + column];
        GLOBAL float *target = floats_of(MATRIX(call.targets)) + row * call.targets.stride + column;
        if (*target != 0 || is_labelled(call, (uint32_t)row))
            sum = plus(sum, widen(score_term(call, logit, target)));
    }
    store_total(room, MATRIX(call.totals), sum);

    const bool last = arrives_last(&verdict, tallies, GROUPS_X);
    sum = sum_over_group(room,
                         last && THREAD < GROUPS_X ? fresh_wide(wides_of(MATRIX(call.totals)) + THREAD) : widen(0), 1);
    if (last && THREAD == 0)
        *wides_of(MATRIX(call.total)) = plus(*wides_of(MATRIX(call.total)), sum);
}
