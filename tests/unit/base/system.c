/* Semaphores, descriptors and the ends of processes. */
#include "base/system.h"

#include "unit.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

static void each_post_is_taken_once(void **state)
{
    (void)state;
    pbd_semaphore semaphore = {0};
    pbd_semaphore_post(&semaphore);
    pbd_semaphore_post(&semaphore);
    assert_true(pbd_semaphore_take(&semaphore, 0));
    assert_true(pbd_semaphore_take(&semaphore, 1));
    assert_false(pbd_semaphore_take(&semaphore, 1e-3));
}

static void descriptors_are_closed_from_the_lowest_up(void **state)
{
    (void)state;
    enum { LOWEST = 100, COUNT = 300 };
    for (int fd = LOWEST - 1; fd < LOWEST + COUNT; fd++)
        assert_int_equal(dup2(STDERR_FILENO, fd), fd);
    pbd_close_from(LOWEST);
    for (int fd = LOWEST; fd < LOWEST + COUNT; fd++)
        assert_int_equal(fcntl(fd, F_GETFD), -1);
    assert_int_equal(close(LOWEST - 1), 0);
}

static void a_zombie_has_ended(void **state)
{
    (void)state;
    assert_false(pbd_process_has_ended(getpid()));
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    assert_int_equal(waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
    assert_true(pbd_process_has_ended(child));
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_true(pbd_process_has_ended(child));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_post_is_taken_once),
        cmocka_unit_test(descriptors_are_closed_from_the_lowest_up),
        cmocka_unit_test(a_zombie_has_ended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
