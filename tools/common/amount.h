/* Large and small numbers in a few characters. */
#ifndef LAM_TOOLS_AMOUNT_H
#define LAM_TOOLS_AMOUNT_H

struct lam_amount {
    char text[24];
};

/* "0", "999", "1.2k", "34M": in powers of 1000. */
struct lam_amount lam_amount(double number);

#endif
