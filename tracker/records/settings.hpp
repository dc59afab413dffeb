// The tracker's cuts. config/tracking.toml holds their values, units and reasons, and setting_fields.cpp their keys and
// ranges. Devices read this struct too, so it holds nothing but ints and floats.
#pragma once

namespace tpctrack {

enum : int { kSeedingRounds = 6 };

/// In some settings: take a value that suits the detector. Kernels never see it.
enum : int { kFromDetector = -1 };

struct SeedingRound {
  float firstBand;
  float bandSpacing;
  int bands;
  int bandRows;
  float maxSlopeY;
  float maxSlopeZ;
  int minChain;
  float sigmaQOverPt;
};

struct Settings {
  struct Model {
    float minField;
    float unmeasuredPt;
    float minBeta;
    float maxSinPhi;
    float kneeChi2;
    float sharedErrorScale;
    float edgeSigma;
    float splitErrorScale;
  } model;

  struct Seeding {
    float maxSlopeChange;
    SeedingRound round[kSeedingRounds];
  } seeding;

  struct Follow {
    float maxChi2;
    float crowdedChi2;
    float tightestChi2;
    float maxArea;
    float edgeMargin;
    float scatteringScale;
    float straggling;
    float returnErrorScale;
    int maxMisses;
    int maxClaimedRun;
  } follow;

  struct Select {
    int minClusters;
    float chi2Penalty;
    float sharedPenalty;
    float missPenalty;
    int maxSharedAtEnd;
    float pickUpChi2;
    float pickUpArea;
  } select;

  struct Wall {
    float thickness;
    float energyLoss;
  };

  struct NearSearch {
    float wallMargin;
    float minSidewaysSine;
    float tanLambdaMargin;
    float margin;
    float marginPerCm;
    float electrodeSigmas;
  };

  struct LooperTurn {
    float radiusMargin;
    float tanLambdaMargin;
  };

  struct LooperSearch {
    float minSinPhi;
    float missedArc;
    float curvatureSigmas;
    float margin;
    float zMarginPerCm;
    LooperTurn inGas;
    LooperTurn beyondWall;
    float passingMargin;
  };

  struct Link {
    float maxChi2;
    float maxTurnChi2;
    float maxCost;
    float maxWallCost;
    float tailDegrees;
    float maxGap;
    float gapPenalty;
    float maxOverlap;
    float errorScale;
    float electrodeSigmaZ;
    float originRadius;
    float originZ;
    float wallMinBeta;
    float wallMargin;
    float maxLooperRadius;
    float maxTurnAngle;
    float turnGapShare;
    float minAlignment;
    float tanLambdaSigmas;
    Wall innerWall;
    Wall outerWall;
    NearSearch near;
    LooperSearch looper;
  } link;

  struct Stub {
    int minClusters;
    float maxPath;
    float minGap;
    float rowMargin;
    float innerRowMargin;
    float edgeMargin;
    float minStep;
    float turnStepArc;
    float turnStepAngle;
  } stub;

  struct Collect {
    float slowingFloor;
    float maxSlowingOdds;
    float oddsPerCmInZ;
    float maxOddsInZ;
    float innerWallOdds;
    float minCrossing;
    float maxLegTurn;
    int startHits;
    int jointHits;
  } collect;

  struct Identify {
    int hits;
    int minHits;
    float meanOverPeak;
    float minIonisation;
    float sigma;
    float sigmaGrowth;
    float kaonPenalty;
    float protonPenalty;
    float nucleusPenalty;
  } identify;

  struct Fit {
    float scatteringScale;
    float straggling;
    float outlierChi2;
    int maxRejectedRun;
    float maxGroupArc;
    float startVariance;
    float startRelativeVariance;
    int startHits;
    float maxStartSinPhi;
    float legSigmaPt;
    int minLegHits;
    float lossError;
    int minClusters;
    float softPt;
    int minSoftClusters;
    float dEdxFraction;
  } fit;

  struct Kink {
    float chi2;
    float confirmChi2;
    float distortionAngle;
    float distortionCurvature;
    int maxLostHits;
    int maxHits;
  } kink;

  struct Collisions {
    float beamSigma;
    float maxDcaChi2;
    float maxSigmaZ;
    float peakWidth;
    float minSeparation;
    float maxChi2;
    int minTracks;
    float minPurity;
    int maxFitTracks;
    float tailShare;
    float tailReach;
    float maxTrackChi2;
  } collisions;

  struct Frame {
    int windowClusters;
    float maxWindow;
    float seamMargin;
    float maxGuessedHeight;
    float seedSlopeShare;
    float collisionSigmaZ;
    float rangeMargin;
    float edgeMargin;
    float outsidePenalty;
    float endBonus;
    int maxSampledTracks;
    float maxSampledChi2;
    float multiplicitySigma;
    float unpairedOdds;
    float minPairShare;
    float maxCollisionSigma;
    float minSigma;
    float unseenTracks;
    float hiddenWidth;
    float aimlessShare;
    float sharedPeakSigma;
    float echoReach;
    float echoRatio;
    float tailShare;
    float minSeparation;
    float minShare;
  } frame;

  struct Output {
    int residuals;
  } output;

  struct Limits {
    int maxRetries;
  } limits;
};

}  // namespace tpctrack
