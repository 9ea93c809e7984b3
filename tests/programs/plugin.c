// A library whose one function, named by -DTOUCH, dirties 50 pages of its bss.
enum { PAGE = 4096, PAGES = 50 };

#ifndef TOUCH
#define TOUCH touch
#endif

void TOUCH(void);

static _Alignas(PAGE) volatile char pages[PAGES][PAGE];

void TOUCH(void) {
    for (int i = 0; i < PAGES; i++)
        pages[i][0] = 1;
}
