/* A worker polls MPI for a moment, and then sleeps on its wake-up pipe. Orders may arrive out of
 * order, so each is held until the one that it depends on has been obeyed
 * (front/orders/dispatch.c). */
#include "worker/orders.h"

#include "base/clock.h"
#include "cluster/cluster.h"
#include "cluster/link.h"
#include "host/heartbeat.h"
#include "proto/frame.h"
#include "worker/parts.h"

#include <poll.h>
#include <stdlib.h>

static const double spin = 50e-6; /* before sleeping, in case another order follows */

/* Idle seconds after which freed memory is offered to the system, and after which it goes back. A
 * person pauses between two calls, and in a virtual machine fresh pages can cost ten times the job.
 */
static const double offer_after = 2, trim_after = 60;

static void sleep_until_woken(double seconds)
{
    struct timespec limit = pbd_timespec(seconds);
    struct pollfd wakeup = {.fd = pbd_wakeup_fd(), .events = POLLIN};
    if (ppoll(&wakeup, 1, &limit, NULL) > 0)
        pbd_wakeup_drain();
}

static Pbd__Order *receive(void)
{
    bool wakeable = pbd_cluster_about(pbd_cluster_rank())->wakeable, offered = false,
         trimmed = false;
    double start = pbd_now(), woken = start;
    for (int polls = 0;; polls++) {
        Pbd__Order *order = pbd_link_poll(&pbd__order__descriptor);
        if (order)
            return order;
        double now = pbd_now();
        if (pbd_link_busy()) {
            pbd_link_flush();
            polls = 0;
        } else if (polls >= PBD_POLLS_BEFORE_SLEEP && (!wakeable || now - woken > spin)) {
            if (!offered && now - start >= offer_after) {
                pbd_parts_offer();
                offered = true;
            }
            if (!trimmed && now - start >= trim_after) {
                pbd_parts_trim(0);
                trimmed = true;
            }
            sleep_until_woken(wakeable ? offer_after : pbd_poll_pause(now - start));
            woken = pbd_now();
            polls = 0;
        }
    }
}

/* Orders that have arrived and are not yet obeyed, by their numbers. */
typedef struct held_order {
    Pbd__Order *order;
    struct held_order *next;
} held_order;

static void hold(held_order **place, Pbd__Order *order)
{
    while (*place && (*place)->order->number < order->number)
        place = &(*place)->next;
    held_order *made = malloc(sizeof *made);
    if (!made)
        abort();
    *made = (held_order){order, *place};
    *place = made;
}

static bool is_due(const Pbd__Order *order, uint64_t last_obeyed)
{
    for (size_t i = 0; i < order->n_dependencies; i++)
        if ((int)order->dependencies[i]->worker == pbd_cluster_rank() - 1)
            return order->dependencies[i]->number <= last_obeyed;
    return true;
}

Pbd__Order *pbd_order_next(void)
{
    static held_order *first;
    static uint64_t last_obeyed;
    while (!first || !is_due(first->order, last_obeyed)) {
        pbd_heartbeat_begin_wait();
        Pbd__Order *order = receive();
        pbd_heartbeat_end_wait();
        pbd_link_forward(order);
        pbd_link_flush();
        hold(&first, order);
    }
    held_order due = *first;
    free(first);
    first = due.next;
    last_obeyed = due.order->number;
    return due.order;
}

void pbd_order_report(Pbd__Report *report, const pbd_error *failure)
{
    Pbd__Error error;
    if (failure) {
        error = pbd_error_message(failure);
        report->error = &error;
    }
    report->worker = (uint32_t)pbd_cluster_rank() - 1;
    pbd_link_send(PBD_FRONT, 1, &report->base);
    report->error = NULL;
    pbd_link_flush();
}
