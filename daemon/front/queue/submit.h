/* Jobs as their clients see them: Run, Wait and Cancel. */
#pragma once

#include "front/queue/job.h"

/* The session has closed: cancels its jobs. */
void pbd_submit_abandon(pbd_session *session);
