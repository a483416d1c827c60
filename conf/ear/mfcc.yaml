_target_: vocallearn.features.MFCC
floor_db: ${oc.select:floor_db,60}
