// The whole C++ API.
#pragma once

#include "taper/check.h"
#include "taper/dtype.h"
#include "taper/error.h"
#include "taper/fake.h"
#include "taper/generation.h"
#include "taper/model.h"
#include "taper/session.h"
#include "taper/tensor.h"
#include "taper/thread_pool.h"
#include "taper/trainer.h"
