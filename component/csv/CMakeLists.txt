add_library(tpctrack_csv STATIC csv_reader.cpp csv_records.cpp csv_writer.cpp)
target_include_directories(tpctrack_csv PUBLIC ${PROJECT_SOURCE_DIR})
