add_library(tpctrack_validation STATIC
  beam_tally.cpp
  collision.cpp
  collision_tally.cpp
  crossings.cpp
  distorted_crossings.cpp
  figure.cpp
  flight.cpp
  matching.cpp
  occupancy.cpp
  physics.cpp
  qa.cpp
  residual_survey.cpp
  residuals.cpp
  response.cpp
  simulation.cpp
  stage_trace.cpp
  survey.cpp
  tally.cpp
)
target_link_libraries(tpctrack_validation PUBLIC tpctrack_tracker PRIVATE fmt::fmt)
