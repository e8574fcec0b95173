#include "core/logistic.h"
#include "core/random.h"
#include "tests/support/testing.h"

TEST(sigmoid_and_surprise_have_the_precision_of_float32)
{
    vn_random random = vn_random_stream(1, "logits", 0);
    for (size_t round = 0; round < 20000; round++) {
        float logit = (float)vn_random_uniform(&random, -25, 25) / (round % 2 ? 1.0F : 20.0F);
        double odds_against = exp(-(double)logit);
        assert_near(vn_sigmoid(logit) * (1 + odds_against), 1, 6e-7);
        assert_near(vn_surprise(logit) / log1p(odds_against), 1, 6e-7);
    }
}

TEST(huge_logits_saturate_and_nan_is_not_hidden)
{
    assert_near(vn_sigmoid(INFINITY), 1, 0);
    assert_near(vn_sigmoid(-1e30F), 0, 1e-10);
    assert_near(vn_surprise(1e30F), 0, 1e-10);
    assert_near(vn_surprise(-1000), 1000, 0);
    assert_true(isnan(vn_sigmoid(NAN)) && isnan(vn_surprise(NAN)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sigmoid_and_surprise_have_the_precision_of_float32),
        cmocka_unit_test(huge_logits_saturate_and_nan_is_not_hidden),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
